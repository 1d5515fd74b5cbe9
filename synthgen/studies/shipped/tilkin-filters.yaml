extends: tilkin-baseline
title: "Tilkin (2023): low-pass filters"
values:
  sigma: 1.5  # pixels of the photos, for the stronger filter at inference
data:
  filtered: {source: Object depth, filter: {}}
  real 3x3: {source: real, filter: {}}
  real sigma: {source: real, filter: {sigma: $sigma}}
runs:
  Object depth:
    data: Object depth
    tests: &filtered
      photos, 3×3 filter: {data: real 3x3, thresholds: $thresholds}
      photos, sigma $sigma: {data: real sigma, thresholds: $thresholds}
  Object depth + Gaussian filtering: {data: filtered, tests: *filtered}
tables:
  "Table 5.3: filtered training images":
    runs: [Real data baseline, Object depth, Object depth + Gaussian filtering]
    tests: photos
  A low-pass filter at inference:
    runs: [Object depth, Object depth + Gaussian filtering]
    tests: [photos, "photos, *"]
paper:
  Object depth + Gaussian filtering: {photos: [6.66, 2.82]}
