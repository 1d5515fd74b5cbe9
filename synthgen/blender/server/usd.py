"""Getting a USD file ready for Blender's importer, which drops what it cannot find or read without a word."""

from pathlib import Path
from typing import Any

import bpy

from synthgen.errors import InputError

# What MaterialX's and Omniverse's shaders call their base colour, textures first.
COLOR_INPUTS = ("diffuse_texture", "base_color", "diffuseColor", "diffuse_color_constant")


class Stage:
    def __init__(self, path: str, scratch: Path) -> None:
        bpy.utils.expose_bundled_modules()
        from pxr import Tf, Usd, UsdShade, UsdUtils

        self.scratch, self.copy = scratch, str(scratch / "flat.usdc")
        self.lost: dict[str, str] = {}  # for each stand-in image, the path that did not resolve
        self.warnings: list[str] = []
        try:
            flat = Usd.Stage.Open(Usd.Stage.Open(path).Flatten())
            layers, assets, unresolved = UsdUtils.ComputeAllDependencies(path)
        except Tf.ErrorException as error:
            raise InputError(f"damaged, or not USD: {error.args[0].commentary.strip()}") from None
        if lost := [name for name in unresolved if Path(name).suffix.lower().startswith(".usd")]:
            raise InputError(f"it refers to {lost[0]}, which is missing")
        self.files = [layer.realPath for layer in layers[1:]] + list(assets)
        for prim in list(flat.TraverseAll()):
            material = UsdShade.Material(prim)
            if material and material.GetSurfaceOutputs() and not material.ComputeSurfaceSource()[0]:
                self._add_preview(material)
        UsdUtils.ModifyAssetPaths(flat.GetRootLayer(), self._stand_in)
        flat.GetRootLayer().Export(self.copy)

    def _stand_in(self, asset: str) -> str:
        """A lost texture keeps its node, so that it can be looked for as any other format's is."""
        from pxr import Ar

        if not asset or Ar.GetResolver().Resolve(asset.replace("<UDIM>", "1001")):
            return asset
        image = bpy.data.images.new("", 1, 1)
        image.filepath_raw = path = str(self.scratch / f"lost{len(self.lost)}.png")
        image.save()
        bpy.data.images.remove(image)
        self.lost[Path(path).name] = asset
        return path

    def _add_preview(self, material: Any) -> None:
        """Blender reads only UsdPreviewSurface, so make one with the base colour of the material's own shader."""
        from pxr import Gf, Sdf, Usd, UsdShade

        def shader(name: str, kind: str) -> Any:
            made = UsdShade.Shader.Define(material.GetPrim().GetStage(), material.GetPath().AppendChild(name))
            made.CreateIdAttr(kind)
            return made

        shaders = [UsdShade.Shader(prim) for prim in Usd.PrimRange(material.GetPrim()) if prim.IsA(UsdShade.Shader)]
        values = [_value(one.GetInput(name)) for name in COLOR_INPUTS for one in shaders if one.GetInput(name)]
        value = next(
            (one for one in values if isinstance(one, Gf.Vec3f | Sdf.AssetPath) and one != Sdf.AssetPath()), None
        )
        kept = "is drawn grey" if value is None else "keeps only its base colour"
        self.warnings.append(f"its material {material.GetPrim().GetName()} has no UsdPreviewSurface, and {kept}")
        surface = shader("synthgen_surface", "UsdPreviewSurface")
        material.CreateSurfaceOutput().ConnectToSource(surface.ConnectableAPI(), "surface")
        color = surface.CreateInput("diffuseColor", Sdf.ValueTypeNames.Color3f)
        color.Set(value if isinstance(value, Gf.Vec3f) else Gf.Vec3f(0.5))
        if isinstance(value, Sdf.AssetPath):
            texture = shader("synthgen_texture", "UsdUVTexture")
            texture.CreateInput("file", Sdf.ValueTypeNames.Asset).Set(value)
            color.ConnectToSource(texture.CreateOutput("rgb", Sdf.ValueTypeNames.Float3))


def _value(socket: Any) -> Any:
    """An input's value, or the file of the image node that feeds it."""
    for source in socket.GetValueProducingAttributes():
        feeder = source.GetPrim().GetAttribute("inputs:file") if source.GetName().startswith("outputs:") else source
        return feeder.Get() if feeder else None
    return None
