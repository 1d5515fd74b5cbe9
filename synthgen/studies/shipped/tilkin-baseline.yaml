# What Tilkin's studies share. Alone, it is Table 5.1 and the best step of the ladder.
title: "Tilkin (2023): real and synthetic training data"
about: >-
  Each synthetic set has as many images as the real training set, and its classes in the same proportions. The epoch is
  picked on the real validation photos. The thesis's photos are private, so its scores are on other data than these.
values:
  real: required  # labelled photos, with train, val and test splits
  models: waste   # a scenario whose classes are named as the photos' are
  weights: null   # the publisher's, from COCO
  model: null     # that of `weights`, or else the recipe's: yolov5s in the thesis
  recipe: tilkin
  thresholds: tilkin
  epochs: 500
  minutes: null   # the most for each training
  side: 640
  most: null      # the most images in a synthetic set
seeds: [0, 1, 2]
quick: {recipe: default, thresholds: coco, epochs: 30, minutes: 0.5, side: 192, most: 200, seeds: [0]}

data:
  real: $real
  Object depth:
    scenario: tilkin-object-depth
    classes: $models
    match: real
    most: $most
    set: {image.width: $side, image.height: $side}
train: {recipe: $recipe, model: $model, weights: $weights, val: real, epochs: $epochs, time: $minutes, imgsz: $side}
runs:
  Real data baseline: real
  Object depth: {data: Object depth}
tests:
  photos: {data: real, thresholds: $thresholds}
paper:
  Real data baseline: {photos: [72.55, 56.88]}
  Object depth: {photos: [8.09, 2.69]}
