"""Set-ups, of which a scenario draws one for each image, and the default recipe, which is a mix of them."""

from typing import TYPE_CHECKING, Any

from pydantic import Field

from synthgen.spec import effects
from synthgen.spec.base import Spec
from synthgen.spec.distributions import lowest
from synthgen.spec.effects import Effect
from synthgen.spec.objects import Objects
from synthgen.spec.surroundings import Background, Camera, Lighting, Occluders, ShapeLook, ShelfBackground

if TYPE_CHECKING:
    from synthgen.spec.scenario import Scenario

PARTS = ("objects", "occluders", "lighting", "camera")


class Setup(Spec):
    """One kind of image in a mix. Its keys replace the scenario's."""

    weight: float = Field(1, gt=0, le=1e9, description="How often it is drawn, against the others.")
    background: Background = Field(default=None, validate_default=False)  # type: ignore[assignment]
    objects: Objects = Field(default_factory=Objects)
    occluders: Occluders = Field(default_factory=Occluders)
    lighting: Lighting = Field(default_factory=Lighting)
    camera: Camera = Field(default_factory=Camera)
    effects: list[Effect] = Field(default_factory=list, max_length=100, description="Applied in order.")


def default_effects() -> list[Effect]:
    return [
        effects.Exposure(stops={"normal": [0, 0.35]}, auto=[0.2, 0.8]),
        effects.WhiteBalance(probability=0.8),
        effects.Vignette(probability=0.3),
        effects.Defocus(probability=0.15),
        effects.MotionBlur(probability=0.15),
        effects.Blur(probability=0.5),
        effects.Noise(probability=0.6, grain=[1, 2.5]),
        effects.Tone(probability=0.7),
        effects.Sharpen(probability=0.25),
        effects.Jpeg(probability=0.3),
    ]


_OBJECTS = {"count": {"log_uniform": [4, 13]}, "overlap": 0.3, "empty": 0.03, "vary": 1}
_ROLL = {"normal": [0, 16]}
_FLOOR: dict[str, Any] = {
    "objects": _OBJECTS | {"rotation": "stable"},
    "camera": {"elevation": [12, 90], "roll": _ROLL},
    "lighting": {"azimuth": [-110, 110], "elevation": [-50, 80]},
}
DEFAULT_MIX: list[dict[str, Any]] = [
    _FLOOR
    | {
        "weight": 0.55,
        "background": {"kind": "floor", "count": [10, 80], "litter": [3, 50]},
        "occluders": {"count": [4, 11], "aimed": 0.45, "hover": 0.8},
    },
    _FLOOR
    | {
        "weight": 0.18,
        "background": {"kind": "floor", "count": 0},
        "objects": _FLOOR["objects"] | {"count": {"log_uniform": [1, 5]}},
        "occluders": {"count": [0, 3]},
    },
    {
        "weight": 0.27,
        "background": {"kind": "clutter", "count": {"log_uniform": [20, 400]}},
        "objects": _OBJECTS,
        "occluders": {"count": [2, 9]},
        "camera": {"roll": _ROLL},
    },
]


def setups(scenario: Scenario) -> list[Setup]:
    """The scenario's set-ups, each with every key written out."""
    given = scenario.model_fields_set
    own = Setup.model_construct(**{key: getattr(scenario, key) for key in given & {*PARTS, "background", "effects"}})
    if scenario.mix:
        layered = [_over(setup, own) for setup in scenario.mix]
    elif "background" in given:
        layered = [own]
    else:  # what the user has set holds in every image, so here the scenario goes on top
        presets = [Setup.model_validate(preset) for preset in DEFAULT_MIX]
        if "count" in scenario.objects.model_fields_set or any(c.count is not None for c in scenario.classes.values()):
            for preset in presets:
                preset.objects.empty = 0
        layered = [_over(own, one) for one in presets if one.background.kind != "floor" or _can_rest(scenario)]
    return [_completed(setup, scenario) for setup in layered]


def _can_rest(scenario: Scenario) -> bool:
    """Whether a floor would leave every key that the user has set true."""
    rules = [scenario.objects.model_dump(exclude_unset=True)]
    rules += [spec.model_dump(exclude_none=True) for spec in scenario.classes.values()]
    free = any("depth" in rule or rule.get("rotation") in ("uniform", "euler") for rule in rules)
    return not free and not _physical(scenario, scenario.objects) and lowest(scenario.camera.elevation) >= 5


def _physical(scenario: Scenario, objects: Objects) -> bool:
    return any(spec.placement(objects).scale == "physical" for spec in scenario.classes.values())


def _over[S: Spec](top: S, bottom: S) -> S:
    """`bottom`, with the keys that are set in `top`."""
    changes = {key: getattr(top, key) for key in top.model_fields_set}
    for key in changes.keys() & bottom.model_fields_set:
        if isinstance(changes[key], Spec) and type(changes[key]) is type(getattr(bottom, key)):
            changes[key] = _over(changes[key], getattr(bottom, key))
    return bottom.model_copy(update=changes)


def _unless_set[S: Spec](spec: S, **values: Any) -> S:
    return spec.model_copy(update={key: value for key, value in values.items() if key not in spec.model_fields_set})


def _completed(setup: Setup, scenario: Scenario) -> Setup:
    """With the defaults that depend on other keys."""
    background = setup.background or scenario.background
    objects, occluders, lighting, camera = setup.objects, setup.occluders, setup.lighting, setup.camera
    exact = background.kind == "color"  # nothing that the user did not ask for may touch that colour
    if exact and not occluders.model_fields_set:
        occluders = _unless_set(occluders, count=0)
    if isinstance(background, ShelfBackground):
        objects, camera = _unless_set(objects, count=[12, 40], turn=[-12, 12]), _unless_set(camera, elevation=[0, 15])
        occluders, lighting = _unless_set(occluders, count=[0, 1]), _unless_set(lighting, elevation=[-10, 35])
    if background.kind in ("floor", "table", "belt"):
        camera = _unless_set(camera, elevation=[50, 90] if background.kind == "belt" else [15, 90])
    if _physical(scenario, objects):  # or size would say nothing
        camera = _unless_set(camera, fov=50)
    if "ambient" in lighting.model_fields_set:
        lighting = _unless_set(lighting, environment="none")
    simple = bool(occluders.model_fields_set & ShapeLook.model_fields.keys())
    occluders = _unless_set(occluders, alike=1 if occluders.models else 0 if simple else occluders.alike)
    if "visible" in occluders.model_fields_set:
        occluders = _unless_set(occluders, aimed=1)
    if isinstance(background, ShapeLook):
        background = background.completed()
    complete = setup.model_copy(
        update={
            "background": background,
            "objects": objects,
            "occluders": occluders.completed(),
            "lighting": lighting,
            "camera": camera,
            "effects": setup.effects if "effects" in setup.model_fields_set else [] if exact else default_effects(),
        }
    )
    return Setup.model_validate(complete.model_dump())  # which sets every key, so doing all this again changes nothing
