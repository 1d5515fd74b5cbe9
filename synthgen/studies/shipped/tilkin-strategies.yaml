extends: tilkin-baseline
title: "Tilkin (2023): training strategies"
runs:
  Object depth, frozen backbone: {data: Object depth, freeze: true}
  Mixed data: {data: [Object depth, real]}
  Mixed data, frozen backbone: {data: [Object depth, real], freeze: true}
  Object depth + re-train: {data: real, after: Object depth}
  Object depth, frozen backbone + re-train: {data: real, after: "Object depth, frozen backbone"}
tables:
  "Table 5.5: a frozen backbone":
    runs: [Real data baseline, Object depth, "Object depth, frozen backbone"]
    tests: photos
  "Table 5.6: synthetic and real data together":
    runs: [Real data baseline, Mixed data*, "* + re-train"]
    tests: photos
  "Figure 5.18: each class":
    runs: [Real data baseline, Mixed data]
    tests: photos
    per_class: true
paper:
  Object depth, frozen backbone: {photos: [7.43, 2.96]}
  Mixed data: {photos: [77.19, 61.97]}
  Mixed data, frozen backbone: {photos: [65.64, 47.41]}
  Object depth + re-train: {photos: [73.83, 58.21]}
  Object depth, frozen backbone + re-train: {photos: [75.71, 60.09]}
