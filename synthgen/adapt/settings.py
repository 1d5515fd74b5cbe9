"""How a translator is trained. The defaults are those of the papers."""

from dataclasses import dataclass, replace

from synthgen.errors import InputError

METHODS = ("cyclegan", "cut")
LIMITS = {
    "epochs": (1, 10**6),
    "steps": (1, 10**9),
    "side": (32, 2048),
    "crop": (32, 2048),
    "width": (4, 256),
    "blocks": (1, 32),
    "critic_layers": (1, 3),
    "rate": (1e-7, 0.1),
    "seed": (0, 2**63 - 1),
}


@dataclass(frozen=True)
class Settings:
    method: str = "cyclegan"
    epochs: int = 200  # an epoch is as long as the larger set; the rate falls to 0 over the second half of them
    steps: int | None = None  # of one image from each set; replaces `epochs`
    side: int = 256  # the shorter side at which images are translated. For training they are 286/256 of it
    crop: int = 256
    width: int = 64  # channels of the first layers
    blocks: int = 9
    critic_layers: int = 3  # which makes a PatchGAN that sees 70 pixels
    rate: float = 2e-4
    seed: int = 0

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"there is no method {self.method!r}: choose {', '.join(METHODS)}")
        for name, (least, most) in LIMITS.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise InputError(f"{name} must be from {least:,} to {most:,}, not {value}")
        if self.crop > self.side or self.crop % 4:
            raise InputError(f"crop must be a multiple of 4, and at most the side of {self.side}, not {self.crop}")

    def length(self, synthetic: int, real: int) -> int:
        return self.steps or self.epochs * max(synthetic, real)


SIZES = {
    "paper": Settings(),
    # Small crops at the papers' scale, so that what it writes is as sharp as theirs.
    "cpu": Settings(steps=6000, crop=64, width=16, blocks=4, critic_layers=2, rate=5e-4),
}


def named(size: str, method: str = "cyclegan", **changes: float | None) -> Settings:
    """A size, with the changes that are not None."""
    if size not in SIZES:
        raise InputError(f"there is no size {size!r}: choose {', '.join(SIZES)}")
    given = {key: value for key, value in changes.items() if value is not None}
    base = replace(SIZES[size], steps=None) if "epochs" in given else SIZES[size]
    crop = {"crop": min(base.crop, int(given.get("side", base.side)) // 4 * 4)}
    return replace(base, method=method, **crop | given)  # type: ignore[arg-type]
