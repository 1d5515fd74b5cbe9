"""Training a translator from synthetic images to photos, and applying it."""

import io
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import cv2
import filelock
import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from synthgen.adapt import folders, methods
from synthgen.adapt.networks import Generator
from synthgen.adapt.settings import Settings
from synthgen.dataset.photos import read_header, read_pixels
from synthgen.detect import checkpoints, devices
from synthgen.errors import InputError, SynthgenError
from synthgen.files import write_whole

log = logging.getLogger(__name__)

MODEL, STATE = "translator.pt", "resume.pt"
SAVE_SECONDS = 60
KEPT_BYTES = 2**30  # of decoded images
ENLARGED = 286 / 256
LONGEST = 4  # times the shorter side


class Translator:
    def __init__(self, folder: Path, device: str = "auto") -> None:
        saved, self.device = checkpoints.read(folder / MODEL), devices.choose(device)
        try:
            self.settings = Settings(**saved["settings"])
            self.generator = Generator(self.settings)
            self.generator.load_state_dict(saved["weights"])
        except (KeyError, TypeError, RuntimeError) as error:
            raise InputError(f"{folder / MODEL}: is not a translator that `synthgen adapt` wrote") from error
        self.generator.to(self.device)

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """RGB bytes, of the size that `scaled` gives."""
        made = self.generator(_as_input(scaled(pixels, self.settings.side), self.device))
        return ((made[0].permute(1, 2, 0) + 1) * 127.5).round().byte().contiguous().cpu().numpy()


def scaled(pixels: np.ndarray, side: int) -> np.ndarray:
    """With this shorter side, and both a multiple of 4. Nothing is cut off, so labels from 0 to 1 still hold."""
    shape = np.array(pixels.shape[1::-1])
    size = (np.minimum(shape / shape.min(), LONGEST) * side / 4).round().astype(int) * 4
    return cv2.resize(pixels, size.tolist(), interpolation=cv2.INTER_AREA if side < shape.min() else cv2.INTER_CUBIC)


def fit(
    synthetic: folders.Data,
    real: folders.Data,
    out: Path,
    settings: Settings,
    device: str = "auto",
    on_step: Callable[[int], None] | None = None,
) -> None:
    """Train into the folder `out`. The same call again resumes, or does nothing if the training is done."""
    sets, chosen = [folders.images_of(source) for source in (synthetic, real)], devices.choose(device)
    for path in (path for paths in sets for path in paths):
        read_header(path)  # a broken file is better found now than hours from now
    content = {"synthetic images": folders.digest(sets[0]), "real images": folders.digest(sets[1])}
    inputs = [*folders.image_folders(synthetic), *folders.image_folders(real)]
    folders.claim(out, {"holds": "a translator", **content, **asdict(settings)}, inputs)
    try:
        with filelock.FileLock(out / ".lock", timeout=0):
            if not (out / MODEL).exists():
                _Training(sets, out, settings, chosen).run(on_step)
    except filelock.Timeout as error:
        raise InputError(f"{out}: another process is training into this folder") from error


class _Training:
    def __init__(self, sets: Sequence[list[Path]], out: Path, settings: Settings, device: torch.device) -> None:
        self.sets, self.out, self.settings, self.device = sets, out, settings, device
        self.model, self.step, self.length = methods.build(settings).to(device), 0, settings.length(*map(len, sets))
        parts = self.model.makers, self.model.critics
        self.optimisers = [torch.optim.Adam(part.parameters(), betas=(0.5, 0.999), fused=True) for part in parts]
        side = round(settings.side * ENLARGED)
        self.read = lru_cache(KEPT_BYTES // (4 * side**2))(partial(_read, side=side))
        if (out / STATE).exists():
            state = checkpoints.read(out / STATE)
            self.model.load_state_dict(state["model"])
            for optimiser, saved in zip(self.optimisers, state["optimisers"]):
                optimiser.load_state_dict(saved)
            self.step = state["step"]
            log.info("Resuming after step %d of %d", self.step, self.length)

    def run(self, on_step: Callable[[int], None] | None) -> None:
        saved = time.monotonic()
        with tqdm(desc=self.settings.method, total=self.length, initial=self.step, unit=" steps", disable=None) as bar:
            while self.step < self.length:
                losses = self._learn()
                self.step += 1
                bar.set_postfix_str(shown := ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items()), False)
                bar.update()
                if time.monotonic() - saved >= SAVE_SECONDS:
                    optimisers = [optimiser.state_dict() for optimiser in self.optimisers]
                    self._write(STATE, model=self.model.state_dict(), optimisers=optimisers, step=self.step)
                    saved = time.monotonic()
                    if bar.disable:  # not a terminal
                        log.info("Step %d of %d: %s", self.step, self.length, shown)
                if on_step:
                    on_step(self.step)
        self._write(MODEL, settings=asdict(self.settings), weights=self.model.makers[0].state_dict())
        (self.out / STATE).unlink(missing_ok=True)

    def _learn(self) -> dict[str, float]:
        """Every draw follows from the step's number, so that a resumed run is the run that was stopped."""
        rng, model = np.random.default_rng([self.settings.seed, 2, self.step]), self.model
        synthetic, real = (self._crop(which, rng) for which in (0, 1))
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.settings.rate * min(2 * (1 - self.step / self.length), 1)
            optimiser.zero_grad()
        model.critics.requires_grad_(False)
        losses, made = model.maker_losses(synthetic, real, rng)
        torch.stack(list(losses.values())).sum().backward()
        model.critics.requires_grad_(True)
        losses["critic"] = model.critic_loss(synthetic, real, made, rng)
        losses["critic"].backward()
        values = {name: loss.item() for name, loss in losses.items()}
        if not np.isfinite(list(values.values())).all():
            raise SynthgenError(f"the loss stopped being a number at step {self.step + 1}; try a lower rate")
        for optimiser in self.optimisers:
            optimiser.step()
        return values

    def _crop(self, which: int, rng: np.random.Generator) -> Tensor:
        paths, crop = self.sets[which], self.settings.crop
        turn, place = divmod(self.step, len(paths))
        pixels = self.read(
            paths[np.random.default_rng([self.settings.seed, which, turn]).permutation(len(paths))[place]]
        )
        top, left = rng.integers(np.array(pixels.shape[:2]) - crop + 1)
        return _as_input(pixels[top : top + crop, left : left + crop][:, :: rng.choice([1, -1])], self.device)

    def _write(self, name: str, **content: Any) -> None:
        torch.save(content, data := io.BytesIO())
        write_whole(self.out / name, data.getvalue())


def _read(path: Path, side: int) -> np.ndarray:
    return scaled(read_pixels(path, side), side)


def _as_input(pixels: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(pixels.transpose(2, 0, 1).copy()).to(device)[None] / 127.5 - 1
