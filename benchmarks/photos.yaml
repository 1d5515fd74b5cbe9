# synthgen study benchmarks/photos.yaml --set synthetic=RENDERS --set real=PHOTOS --set few=TEN_OF_THEM
title: Renders and photos together
values: {synthetic: required, real: required, few: required, weights: null, minutes: 1.5}
data: {synthetic: $synthetic, real: $real, few: $few}
train: {weights: $weights, time: $minutes}
runs:
  Photos: {data: real, val: real}
  Renders and photos: {data: [synthetic, real], val: real}
  Renders and 10 photos: {data: [synthetic, few]}
tests: {photos: real}
