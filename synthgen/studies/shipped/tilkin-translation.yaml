extends: tilkin-baseline
title: "Tilkin (2023): image-to-image translation"
values:
  size: paper  # or cpu
  steps: null  # replaces the size's length
  translated_side: null
quick: {size: cpu, steps: 600, translated_side: 192}
data:
  # The thesis kept every image. Both sets of a method come from one translator.
  $method, all:
    for: {method: [cyclegan, cut]}
    source: Object depth
    adapt: {method: $method, real: real, size: $size, steps: $steps, side: $translated_side, least: -1}
  $method, survivors:
    for: {method: [cyclegan, cut]}
    source: Object depth
    adapt: {method: $method, real: real, size: $size, steps: $steps, side: $translated_side}
runs:
  Object depth + CycleGAN: cyclegan, all
  Object depth + CycleGAN, survivors: cyclegan, survivors
  Object depth + CUT: cut, all
  Object depth + CUT, survivors: cut, survivors
tables:
  "Table 5.4: translated training images":
    runs: [Real data baseline, Object depth, Object depth + CycleGAN*, Object depth + CUT*]
    tests: photos
paper:
  Object depth + CycleGAN: {photos: [2.59, 0.91]}
