"""From models to a detector: train on raster images, then test on new scenes that Cycles renders.

    python examples/factory/make_models.py
    python examples/models_to_detector.py examples/factory/scenario.yaml -o factory [--minutes 3] [--weights FILE]

If you have labelled photos, score on those instead: `synthgen evaluate factory/run PHOTOS`.
"""

import argparse
from pathlib import Path

import synthgen
from synthgen.spec import Cycles, Splits

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("scenario")
parser.add_argument("-o", "--out", type=Path, required=True)
parser.add_argument("--minutes", type=float, default=3, help="of training")
parser.add_argument("--count", type=int, help="raster images")
parser.add_argument("--tests", type=int, default=60, help="Cycles images")
parser.add_argument("--weights", help="by default the COCO weights are downloaded")
options = parser.parse_args()

scenario = synthgen.Scenario.load(options.scenario)
data = synthgen.generate(scenario, options.out / "raster", count=options.count)
run = synthgen.train(data, options.out / "run", time=options.minutes, weights=options.weights)

unseen = scenario.changed(seed=scenario.seed + 1, engine="cycles", cycles=Cycles(samples=8), splits=Splits(test=1))
result = synthgen.evaluate(run, synthgen.generate(unseen, options.out / "cycles", count=options.tests))
print(result, "\n\nWhat each class was taken for, in the same order, and last how often it was missed:")
for name, row in zip(scenario.classes, result.confusion):
    print(f"{name:20}", *(f"{count:5}" for count in row))
