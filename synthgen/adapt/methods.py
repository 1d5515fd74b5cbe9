"""The two methods' losses. Each has `makers`, which one optimiser trains, and `critics`, which another does."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from synthgen.adapt.networks import Generator, critic, initialise
from synthgen.adapt.settings import Settings

CYCLE, IDENTITY = 10, 5
HISTORY = 50  # earlier translations that CycleGAN's critics are shown
PATCHES, TEMPERATURE, EMBEDDING = 256, 0.07, 256

Losses = dict[str, Tensor]


def _least_squares(scores: Tensor, target: float) -> Tensor:
    return (scores - target).square().mean()


def _critic_loss(judge: nn.Module, true: Tensor, made: Tensor) -> Tensor:
    return (_least_squares(judge(true), 1) + _least_squares(judge(made.detach()), 0)) / 2


class CycleGAN(nn.Module):
    history: Tensor
    filled: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.makers = nn.ModuleList([Generator(settings), Generator(settings)])  # to real, and back
        self.critics = nn.ModuleList([critic(settings), critic(settings)])  # of real, and of synthetic
        self.register_buffer("history", torch.zeros(2, HISTORY, 1, 3, settings.crop, settings.crop))
        self.register_buffer("filled", torch.zeros(2, dtype=torch.long))
        initialise(self)

    def maker_losses(self, synthetic: Tensor, real: Tensor, _: np.random.Generator) -> tuple[Losses, list[Tensor]]:
        forth, back = self.makers
        made = [forth(synthetic), back(real)]
        return {
            "gan": _least_squares(self.critics[0](made[0]), 1) + _least_squares(self.critics[1](made[1]), 1),
            "cycle": CYCLE * (functional.l1_loss(back(made[0]), synthetic) + functional.l1_loss(forth(made[1]), real)),
            "identity": IDENTITY
            * (functional.l1_loss(forth(real), real) + functional.l1_loss(back(synthetic), synthetic)),
        }, made

    def critic_loss(self, synthetic: Tensor, real: Tensor, made: list[Tensor], rng: np.random.Generator) -> Tensor:
        shown = [self._recall(side, image.detach(), rng) for side, image in enumerate(made)]
        return _critic_loss(self.critics[0], real, shown[0]) + _critic_loss(self.critics[1], synthetic, shown[1])

    def _recall(self, side: int, image: Tensor, rng: np.random.Generator) -> Tensor:
        """Once the history is full, half of the images change places with one in it."""
        if (filled := int(self.filled[side])) < HISTORY:
            self.history[side, filled], self.filled[side] = image, filled + 1
        elif rng.random() < 0.5:
            place = int(rng.integers(HISTORY))
            image, self.history[side, place] = self.history[side, place].clone(), image
        return image


class CUT(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        generator = Generator(settings)
        heads = [
            nn.Sequential(nn.Linear(channels, EMBEDDING), nn.ReLU(), nn.Linear(EMBEDDING, EMBEDDING))
            for channels in (3, *generator.taps.values())
        ]
        self.makers, self.critics = nn.ModuleList([generator, *heads]), nn.ModuleList([critic(settings)])
        initialise(self)

    def maker_losses(self, synthetic: Tensor, real: Tensor, rng: np.random.Generator) -> tuple[Losses, list[Tensor]]:
        """A photo is translated too, and must keep its patches: the paper's identity term."""
        generator, *heads = self.makers
        assert isinstance(generator, Generator)
        both = torch.cat([synthetic, real])
        made, contrasts = generator(both), []
        with torch.no_grad():
            sources = generator.features(both)
        for head, before, after in zip(heads, sources, generator.features(made)):
            area = before.shape[2] * before.shape[3]
            places = torch.from_numpy(rng.choice(area, min(PATCHES, area), replace=False)).to(both.device)
            keys, queries = (head(each.flatten(2)[..., places].transpose(1, 2)) for each in (before, after))
            contrasts.append(patch_nce(queries, keys.detach()))
        return {"gan": _least_squares(self.critics[0](made[:1]), 1), "nce": torch.stack(contrasts).mean()}, [made[:1]]

    def critic_loss(self, synthetic: Tensor, real: Tensor, made: list[Tensor], _: np.random.Generator) -> Tensor:
        return _critic_loss(self.critics[0], real, made[0])


def patch_nce(queries: Tensor, keys: Tensor) -> Tensor:
    """Both are (image, patch, channel). Each query must pick its own place's key from those of its image."""
    logits = functional.normalize(queries, dim=2) @ functional.normalize(keys, dim=2).transpose(1, 2) / TEMPERATURE
    return -logits.log_softmax(2).diagonal(dim1=1, dim2=2).mean()


def build(settings: Settings) -> CycleGAN | CUT:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        return CycleGAN(settings) if settings.method == "cyclegan" else CUT(settings)
