"""STEP, which OpenCASCADE turns into glTF, in metres."""

from dataclasses import replace

from synthgen.assets.formats import gltf
from synthgen.assets.parts import RawModel
from synthgen.assets.references import References
from synthgen.errors import InputError


def read(references: References) -> RawModel:
    try:
        import cascadio
    except ImportError:
        raise InputError("STEP files need an extra: pip install 'synthgen[step]'") from None
    data = cascadio.load(references.model.read_bytes(), "step", tol_linear=0.01, tol_angular=0.2, tol_relative=True)
    if not data:
        raise InputError("damaged, or not STEP")
    model = gltf.read_bytes(data, references)
    for part in model.parts:  # STEP gives only a colour, and glTF's default would make it metal
        part.material = replace(part.material, metal=0, roughness=0.5)
    return replace(model, up="z")
