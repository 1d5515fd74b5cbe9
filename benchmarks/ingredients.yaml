# synthgen study benchmarks/ingredients.yaml --set models=lmo.yaml --set real=PHOTOS
title: What each ingredient of the default recipe adds
values: {models: required, real: required, weights: null, images: 400, minutes: 0.5}
scenario: $models
data:
  real: $real
  Default:
    set: &small {count: $images, splits: {train: 1}, image: {width: 256, height: 256}}
  No camera effects: {set: {<<: *small, effects: []}}
  No occlusion: {set: {<<: *small, occluders.count: 0, objects.overlap: 0}}
  One fixed light:
    set: {<<: *small, lighting: {count: 1, azimuth: 30, elevation: 50, color: white, intensity: 0.8, ambient: 0.4}}
  No floors: {set: {<<: *small, objects.depth: 1}}
  Cycles: {set: {<<: *small, engine: cycles, cycles.samples: 2}}
train: {weights: $weights, time: $minutes}
tests: {photos: real}
