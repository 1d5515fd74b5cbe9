"""Train a small PyTorch network on images that are rendered as it asks for them, and never touch the disk.

    python examples/stream_to_pytorch.py [--epochs 3] [--count 512]
    torchrun --nproc-per-node 2 examples/stream_to_pytorch.py

To stay short it only finds where the one object is. A detector takes the same batches.
"""

import argparse
import os

import torch
from torch import distributed, nn
from torch.utils.data import DataLoader

import synthgen
from synthgen.detect import StreamDataset

SIDE = 64
SIMPLE = [
    f"image={{width: {SIDE}, height: {SIDE}}}",
    "objects={count: 1, size: [0.3, 0.5]}",
    "background={kind: color, color: '#808080'}",
    "occluders={count: 0}",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--count", type=int, default=512, help="images in an epoch, over all ranks")
    options = parser.parse_args()

    steps = (layer for inputs in (3, 16, 16) for layer in (nn.Conv2d(inputs, 16, 4, 2, 1), nn.ReLU()))
    network: nn.Module = nn.Sequential(*steps, nn.Flatten(), nn.Linear(16 * (SIDE // 8) ** 2, 4))
    if "RANK" in os.environ:
        distributed.init_process_group("gloo")
        network = nn.parallel.DistributedDataParallel(network)
    optimizer = torch.optim.Adam(network.parameters(), 2e-3)

    dataset = StreamDataset(synthgen.Scenario.load("waste", SIMPLE), count=options.count)
    loader = DataLoader(dataset, batch_size=16, collate_fn=dataset.collate)
    for epoch in range(options.epochs):
        dataset.set_epoch(epoch)
        errors = []
        for images, targets in loader:
            boxes = torch.stack([target["boxes"][0] for target in targets])
            loss = nn.functional.l1_loss(network(images / 64 - 2), boxes / SIDE - 0.5)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            errors.append(loss.item() * SIDE)
        print(f"rank {dataset.rank}, epoch {epoch}: the boxes' edges are {sum(errors) / len(errors):.1f} pixels off")
    if distributed.is_initialized():
        distributed.destroy_process_group()


if __name__ == "__main__":
    main()
