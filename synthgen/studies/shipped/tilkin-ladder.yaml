extends: tilkin-baseline
title: "Tilkin (2023): the randomisation ladder"
data:
  Default background: &step
    scenario: tilkin-default-background
    classes: $models
    match: real
    most: $most
    set: {image.width: $side, image.height: $side}
  Background shape: {<<: *step, scenario: tilkin-background-shape}
  Background texture: {<<: *step, scenario: tilkin-background-texture}
  Lighting: {<<: *step, scenario: tilkin-lighting}
  Default recipe: {<<: *step, scenario: $models}
runs:
  $step: {for: {step: [Default background, Background shape, Background texture, Lighting, Default recipe]}, data: $step}
tables:
  "Table 5.2: the ladder":
    runs: [Real data baseline, Default background, Background *, Object depth, Lighting, Default recipe]
    tests: photos
paper:
  Default background: {photos: [4.24, 1.72]}
  Background shape: {photos: [5.59, 1.86]}
  Background texture: {photos: [7.66, 2.44]}
  Lighting: {photos: [7.23, 2.74]}
