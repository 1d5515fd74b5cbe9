"""Writes reference.md and commands.md from the code, and renders the docs' pictures.

python docs/make_reference.py
"""

import inspect
import json
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import click
import cv2
import numpy as np
import yaml
from PIL import Image
from pydantic import BaseModel
from pydantic_core import PydanticUndefined

from synthgen import Scenario, spec, stream
from synthgen.assets.builtin import textures
from synthgen.blender.client import Launch, Server
from synthgen.cli import main
from synthgen.labels import overlay
from synthgen.run.gather import gather
from synthgen.run.studio import Studio
from synthgen.spec import digits, effects

DOCS = Path(__file__).parent
GENERATED = "<!-- Written by make_reference.py. -->"
SECTIONS: dict[str, type[BaseModel]] = {
    "top level": Scenario,
    "classes.NAME": spec.ObjectClass,
    "classes.NAME.material": spec.Material,
    "splits": spec.Splits,
    "image": spec.Image,
    "objects": spec.Objects,
    "background: clutter": spec.ClutterBackground,
    "background: floor, table or belt": spec.SurfaceBackground,
    "background: shelf": spec.ShelfBackground,
    "background: images": spec.ImagesBackground,
    "background: sky": spec.SkyBackground,
    "background: color": spec.ColorBackground,
    "occluders": spec.Occluders,
    "lighting": spec.Lighting,
    "camera": spec.Camera,
    "camera.intrinsics": spec.Intrinsics,
    **{f"effects: {each.model_fields['kind'].default}": each for each in effects.Chance.__subclasses__()},
    "mix": spec.Setup,
    "labels": spec.Labels,
    "augment": spec.Augment,
    "cycles": spec.Cycles,
    "digits": digits.Digits,
    "background of digits": digits.PoolBackground,
}
SHOWN = yaml.safe_load((DOCS / "shown.yaml").read_bytes())


def picture_name(title: str, key: str) -> str:
    return "-".join(title.replace(":", "").replace(".", " ").lower().split()[:3] + [key]).replace(",", "") + ".jpg"


def _flow(value: Any) -> str:
    return json.dumps(value).replace('"', "")


def reference() -> str:
    lines = ["# Scenario reference", "", GENERATED, ""]
    lines += ["[Scenarios](scenarios.md) explains the forms of numbers and colours, and the default recipe, which"]
    lines += ["replaces some of these defaults. A picture shows the values under it, from left to right."]
    for title, model in SECTIONS.items():
        lines += [
            "",
            f"## {title}",
            "",
            inspect.getdoc(model) or "",
            "",
            "| Key | Default | Meaning | |",
            "|---" * 4 + "|",
        ]
        for key, field in model.model_fields.items():
            default = "" if field.default in (None, PydanticUndefined) else f"`{_flow(field.default)}`"
            shown = ""
            if values := SHOWN["sections"].get(title, {}).get("keys", {}).get(key):
                captions = " · ".join(f"`{_flow(value)}`" for value in values)
                shown = f"![{key}](pictures/{picture_name(title, key)})<br>{captions}"
            lines.append(
                f"| `{key}` | {'required' if field.is_required() else default} | {field.description or ''} | {shown} |"
            )
    return "\n".join(lines) + "\n"


def commands() -> str:
    lines = ["# Commands", "", GENERATED, "", "[Limits](limits.md) lists the exit codes and environment variables."]
    for name, command in main.commands.items():
        context = click.Context(command, info_name=f"synthgen {name}", terminal_width=110, help_option_names=[])
        lines += ["", f"## {name}", "", "```text", command.get_help(context), "```"]
    return "\n".join(lines) + "\n"


def pictures() -> Iterator[tuple[str, list[np.ndarray]]]:
    """For each key that changes the image, one scene at each of its values."""
    with tempfile.TemporaryDirectory() as scratch, closing(Server(Launch("raster"))) as server:
        server.greet()
        for name, number in (("wood.png", 0), ("bricks.png", 5)):
            Image.fromarray(textures.make(number)).save(Path(scratch, name))
        cv2.imwrite(
            f"{scratch}/dusk.hdr", np.float32(np.linspace((1, 0.4, 0.2), (0.1, 0.6, 2), 16)[:, None].repeat(32, 1))
        )
        (base := Path(scratch, "base.yaml")).write_text(yaml.safe_dump(SHOWN["base"], sort_keys=False))
        renderer = None
        for title, section in SHOWN["sections"].items():
            for key, values in section["keys"].items():
                images = []
                for value in values:
                    sets = [*section.get("set", []), *section.get("for", {}).get(key, [])]
                    sets = [
                        each.replace("./", f"{scratch}/")
                        for each in (*sets, f"{section['at']}{key}={json.dumps(value)}")
                    ]
                    scenario = Scenario.load(base, sets).resolved()
                    studio = Studio(scenario, gather(scenario, None), server)
                    studio.renderer = renderer = renderer or studio.renderer
                    images.append(studio.sample(0).image)
                yield picture_name(title, key), images


if __name__ == "__main__":
    (DOCS / "reference.md").write_text(reference(), "utf-8")
    (DOCS / "commands.md").write_text(commands(), "utf-8")
    close = Scenario.load("waste", ["objects={count: [3, 6], size: [0.35, 0.55], margin: 0.7}", "background=floor"])
    waste = [sample.draw(300) for sample in stream(close, count=8)]
    overlay.sheet(waste, 4).save(DOCS / "pictures/waste.jpg", quality=88)
    for name, images in pictures():
        overlay.sheet(list(map(Image.fromarray, images)), len(images)).save(DOCS / "pictures" / name, quality=85)
