"""Writes a shop's products into models/. Two cartons of juice differ only in colour."""

from pathlib import Path

import trimesh
from PIL import Image, ImageDraw
from trimesh import creation
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial


def printed(mesh: trimesh.Trimesh, word: str, color: str) -> trimesh.Trimesh:
    """With a label on its front, which as in any glTF is +z, with y up."""
    label = Image.new("RGB", (256, 256), color)
    pen = ImageDraw.Draw(label)
    pen.rectangle((0, 30, 256, 100), "white")
    pen.text((128, 65), word, "black", anchor="mm", font_size=56)
    pen.ellipse((58, 130, 198, 220), outline="white", width=12)
    low, high = mesh.bounds[:, :2]
    paper = PBRMaterial(baseColorTexture=label, metallicFactor=0, roughnessFactor=0.5)
    mesh.visual = TextureVisuals((mesh.vertices[:, :2] - low) / (high - low), material=paper)
    return mesh


products = {
    "juice_orange": printed(creation.box((0.08, 0.2, 0.07)), "JUICE", "#f08c14"),
    "juice_grapefruit": printed(creation.box((0.08, 0.2, 0.07)), "JUICE", "#e8503c"),
    "oats": printed(creation.box((0.16, 0.24, 0.06)), "OATS", "#2858b0"),
    "peas": printed(creation.cylinder(0.04, segment=[[0, 0, 0], [0, 0.11, 0]]), "PEAS", "#3c9640"),
}
(folder := Path(__file__).with_name("models")).mkdir(exist_ok=True)
for name, mesh in products.items():
    mesh.export(folder / f"{name}.glb")
