"""A scenario built in Python, with a mix of set-ups, read as a stream."""

import synthgen
from synthgen import spec

scenario = spec.Scenario(
    classes={
        "bottle": spec.ObjectClass(models="builtin:plastic_bottle", share=2, crush=[0.5, 1]),
        "can": spec.ObjectClass(models="builtin:aerosol", dirt=[0, 1]),
    },
    image=spec.Image(width=480, height=320),
    objects=spec.Objects(count=[2, 5]),
    mix=[
        spec.Setup(weight=3, background=spec.SurfaceBackground(kind="belt"), effects=[spec.MotionBlur(angle=0)]),
        spec.Setup(background=spec.ClutterBackground(count=100)),
    ],
)

for sample in synthgen.stream(scenario, count=8):
    names = [sample.names[class_id] for class_id in sample.class_ids]
    print(f"image {sample.index}: {', '.join(names)}; {sample.masks.sum()} labelled pixels")
