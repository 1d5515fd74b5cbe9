"""Small scenarios, and a reckoning of labels that shares no code with the product's."""

import numpy as np
import trimesh
from PIL import Image, ImageDraw

import synthgen
from synthgen import Scenario
from synthgen.run.gather import gather
from synthgen.sampling.sampler import Sampler

GREEN = {"kind": "color", "color": "#00ff00"}
WASTE = {name: f"builtin:{name}" for name in ("plastic_bottle", "aerosol", "coloured_glass", "hard_plastic")}


def scenario(classes=WASTE, **keys):
    return Scenario.model_validate({"classes": classes, "image": {"width": 160, "height": 128}} | keys)


def samples(classes=WASTE, count=4, **keys):
    return list(synthgen.stream(scenario(classes, **keys), count=count, workers=1))


def scenes(classes=WASTE, count=20, **keys):
    resolved = scenario(classes, **keys).resolved()
    sampler = Sampler(resolved, gather(resolved, None))
    return [sampler.plan(index).scene() for index in range(count)]


def solids(folder):
    """Convex, so that projecting their vertices gives their outlines."""
    made = {"brick": trimesh.creation.box((3, 2, 1)), "cone": trimesh.creation.cone(1, 2.5, sections=12)}
    for name, mesh in made.items():
        mesh.export(folder / f"{name}.stl")
    return {name: str(folder / f"{name}.stl") for name in made}


def posed(mesh, pose):
    return mesh.vertices @ np.transpose(pose["rotation"]) * pose["scale"] + pose["translation"]


def painted(mesh, pose, record, scale=8):
    """The share of each pixel that the mesh covers, by Pillow."""
    points = posed(mesh, pose) @ np.transpose(record["intrinsics"])
    pixels = (points[:, :2] / points[:, 2:] + 0.5) * scale - 0.5
    image = Image.new("L", (record["width"] * scale, record["height"] * scale))
    for face in mesh.faces:
        ImageDraw.Draw(image).polygon(pixels[face].round().ravel().tolist(), 255)
    return np.asarray(image.reduce(scale)) / 255
