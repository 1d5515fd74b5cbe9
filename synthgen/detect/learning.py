"""A network with its loss, optimiser and weight average: everything that one step of training changes."""

import copy
import math
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from synthgen.detect import devices
from synthgen.detect.aligned_loss import AlignedLoss
from synthgen.detect.batches import Batch
from synthgen.detect.free_loss import FreeLoss
from synthgen.detect.lanes import Lanes
from synthgen.detect.losses import AnchorLoss
from synthgen.detect.network import Network, freeze
from synthgen.detect.plan import Plan
from synthgen.detect.upstream import MuSGD

LONGEST_GRADIENT = 10.0
MERGED_PIXELS = 2**17  # a lane takes small batches in one pass, since each layer has a fixed cost


def batches_a_step(plan: Plan) -> int:
    return max(round(plan.recipe.nominal_batch / plan.batch), 1)


def parts_a_batch(plan: Plan, device: torch.device) -> int:
    """On a CPU a large batch is cut up for the lanes, unless the recipe needs the statistics of the whole."""
    if device.type != "cpu" or not plan.recipe.least_part:
        return 1
    return math.gcd(max(plan.batch // plan.recipe.least_part, 1), torch.get_num_threads())


def lane_count(plan: Plan, device: torch.device) -> int:
    parts = batches_a_step(plan) * parts_a_batch(plan, device)
    return math.gcd(parts, torch.get_num_threads()) if device.type == "cpu" else 1


class Learner:
    def __init__(self, network: Network, plan: Plan, device: torch.device, pool: Executor) -> None:
        """`pool` has a thread for each lane."""
        self.recipe, self.device = plan.recipe, device
        self.dtype = torch.bfloat16 if devices.has_bfloat16(device) else torch.float32
        devices.place(network, device)
        self.network = network.train()
        self.average = copy.deepcopy(network).eval().requires_grad_(False)
        freeze(network.model[: plan.frozen_layers])
        if device.type == "cpu":
            devices.pack_gradients(network)
        self.lanes = Lanes(network, lane_count(plan, device), pool)
        self.loss = _loss(network, plan)
        self.most_batches, self.parts = batches_a_step(plan), parts_a_batch(plan, device)
        self.merged = max(MERGED_PIXELS // (plan.batch * plan.imgsz**2), 1)
        self.optimizer = _optimizer(network, plan, self.most_batches)
        self.parameters = self.lanes.trained[0]
        self.followed = [_floats(self.average), _floats(network)]
        self.updates = self.waiting = 0
        self.queue: list[Batch] = []
        self.losses: list[Tensor] = []

    def learn(self, batch: Batch, warm: float, fallen: float) -> None:
        """Take a batch, when the warm-up and the fall of the rate have each come that far, from 0 to 1."""
        self.queue += batch.split(self.parts)
        self.waiting += 1
        self.set_rates(warm, fallen)
        first = self.most_batches if self.recipe.full_steps else 1
        due = self.waiting >= round(first + (self.most_batches - first) * warm)
        if due or len(self.queue) >= self.lanes.count * self.merged:
            self._flush()
        if due:
            self._step()

    def end_epoch(self, last: bool) -> Tensor:
        """Finish the batches that wait, and give the mean of each part of the loss."""
        self._flush()
        self.lanes.gather()
        if last and self.waiting:
            self._step()
        losses, self.losses = self.losses, []
        return torch.cat(losses).mean(0)

    def _flush(self) -> None:
        self.losses += self.lanes.run(self._backpropagate, self.queue)
        self.queue = []

    def _backpropagate(self, network: Network, batches: Sequence[Batch]) -> Tensor:
        """Gives the parts of each batch's loss."""
        pixels, counts = np.concatenate([batch.pixels for batch in batches]), [len(batch.pixels) for batch in batches]
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            levels = network(devices.as_input(torch.from_numpy(pixels), self.device, self.dtype))
        each = zip(*(level.split(counts) for level in levels)) if len(batches) > 1 else [levels]
        parts = torch.stack([self.loss(list(own), batch) for own, batch in zip(each, batches)])
        (parts.sum(1) * parts.new_tensor(counts)).sum().backward()
        return parts.detach()

    def set_rates(self, warm: float, fallen: float) -> None:
        recipe = self.recipe
        for group in self.optimizer.param_groups:
            rate = group["peak"] * (1 - fallen * (1 - recipe.final_rate))
            group["lr"] = group["start"] + (rate - group["start"]) * warm
            if "momentum" in group:
                group["momentum"] = recipe.warmup_momentum + (recipe.momentum - recipe.warmup_momentum) * warm

    @torch.no_grad()
    def _step(self) -> None:
        self.lanes.gather()
        nn.utils.clip_grad_norm_(self.parameters, LONGEST_GRADIENT, foreach=self.device.type != "mps")
        self.optimizer.step()
        for parameter in self.parameters:
            parameter.grad = None
        self.updates, self.waiting = self.updates + 1, 0
        if (share := self.recipe.average_share) is None:
            taken = 1 - 0.9999 * (1 - math.exp(-self.updates / 2000))
        else:
            taken = 1 / (1 + share * self.updates)
        torch._foreach_lerp_(self.followed[0], self.followed[1], taken)

    def state(self) -> dict[str, Any]:
        parts = {key: getattr(self, key).state_dict() for key in ("network", "average", "optimizer")}
        gradients = [each.grad for each in self.parameters]
        return parts | {"updates": self.updates, "waiting": self.waiting, "gradients": gradients}

    def restore(self, state: dict[str, Any]) -> None:
        for key in ("network", "average", "optimizer"):
            getattr(self, key).load_state_dict(state[key])
        self.updates, self.waiting = state["updates"], state["waiting"]
        for parameter, gradient in zip(self.parameters, state["gradients"]):
            parameter.grad = None if gradient is None else torch.empty_like(parameter).copy_(gradient)


def _floats(network: Network) -> list[Tensor]:
    return [value for value in network.state_dict().values() if value.is_floating_point()]


def _loss(network: Network, plan: Plan) -> AnchorLoss | FreeLoss:
    if not network.classic:
        return FreeLoss(network)
    class_gain = plan.recipe.class_gain or 0.5 * len(network.names) / 80
    kind = AlignedLoss if plan.recipe.aligned else AnchorLoss
    return kind(network.head, class_gain, plan.recipe.objectness_gain or (plan.imgsz / 640) ** 2)


def _optimizer(network: Network, plan: Plan, batches: int) -> torch.optim.Optimizer:
    recipe = plan.recipe
    kind, rate, momentum, decay = str(recipe.optimizer), recipe.rate, recipe.momentum, recipe.weight_decay
    if kind == "auto":
        long = math.ceil(plan.images / max(plan.batch, recipe.nominal_batch)) * (plan.epochs or 100) > 10000
        kind, rate, momentum = (
            ("musgd", 0.01, 0.9) if long else ("adamw", round(0.01 / (4 + len(network.names)), 6), 0.9)
        )
        decay *= plan.batch * batches / recipe.nominal_batch
    groups: dict[tuple[bool, bool, bool], dict[str, Any]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            kernel, bias = parameter.ndim > 1, name.endswith("bias")
            hurried = kind == "musgd" and name.startswith(f"model.{len(network.model) - 1}.cv3.")
            settings = {
                "params": [],
                "peak": rate * 3 if hurried else rate,
                "start": recipe.warmup_bias_rate if bias else 0.0,
                "weight_decay": decay if kernel else 0.0,
                "use_muon": kernel,
            }
            groups.setdefault((kernel, bias, hurried), settings)["params"].append(parameter)
    if kind == "adamw":
        return torch.optim.AdamW(list(groups.values()), rate, (momentum, 0.999), fused=True)
    if kind == "sgd":
        return torch.optim.SGD(list(groups.values()), rate, momentum, nesterov=True, fused=True)
    return MuSGD(list(groups.values()), rate, momentum, nesterov=True, muon=0.2, sgd=1.0)
