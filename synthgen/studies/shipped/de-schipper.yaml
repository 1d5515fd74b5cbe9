title: "De Schipper (2024): uncorrelated backgrounds"
about: >-
  Detectors are trained from scratch on digits before N backgrounds from one of five pools, and tested on the same
  digits before those and others. The thesis's pools were other photos, so compare its means, not its single cells.
values:
  photos: builtin  # the thesis used BG-20K. Pools of 50 need 300 images
  views: null      # names of photos that show one place, such as "panorama_*"
  unlike: strata   # out of distribution; the thesis used DTD's `stratified`
  unlike_count: 50
  mnist: builtin
  sizes: [1, 2, 5, 10, 50]
  pools: [A, B, C, D, E]
  images: 1500
  model: yolov5n   # the thesis names no size
  epochs: 2000
  minutes: null    # the most for each training
  mosaic: null     # 0 turns off the mosaic, which puts four backgrounds in one image
quick: {sizes: [1, 10], pools: [A, B], minutes: 1}

scenario: digits
data:
  N=$n $pool:
    for: {n: $sizes, pool: $pools}
    set: {count: $images, mnist: $mnist, background: {images: $photos, views: $views, pool: $pool, count: $n}}
  rest:
    set: {count: $images, mnist: $mnist, background: {images: $photos, views: $views, pool: rest, count: 50}}
  unlike:
    set: {count: $images, mnist: $mnist, background: {images: $unlike, count: $unlike_count}}
  black:
    set: {count: $images, mnist: $mnist, background: {color: black}}

train: {model: $model, weights: none, epochs: $epochs, patience: 100, time: $minutes, mosaic: $mosaic, pick_by: map50}
runs:
  N=$n $pool:
    for: {n: $sizes, pool: $pools}
    data: N=$n $pool
    x: $n
    tests:
      $other: {for: {other: $pools}, data: N=$n $other, group: unseen, thresholds: de-schipper}
tests:
  $fixed: {for: {fixed: [rest, unlike, black]}, data: $fixed, thresholds: de-schipper}

x_label: Backgrounds in training
curves:
  "Figure 3: seen and unseen backgrounds": [seen, unseen]
  "Figure 4: fixed test sets": [seen, rest, unlike, black]
tables:
  "Table 1: N = $n": {for: {n: $sizes}, runs: "N=$n *"}

paper:  # Table 1
  N=1 A: {A: 85.6, B: 79.4, C: 70.8, D: 73.8, E: 3.1, rest: 61.1, unlike: 68.7, black: 54.9}
  N=1 B: {A: 53.8, B: 88.4, C: 84.9, D: 88.4, E: 1.6, rest: 78.1, unlike: 85.0, black: 81.8}
  N=1 C: {A: 0.0, B: 0.3, C: 91.6, D: 0.6, E: 0.1, rest: 20.3, unlike: 4.5, black: 5.9}
  N=1 D: {A: 78.5, B: 86.6, C: 83.3, D: 90.0, E: 1.2, rest: 63.8, unlike: 70.8, black: 87.2}
  N=1 E: {A: 2.4, B: 38.5, C: 65.0, D: 19.5, E: 84.9, rest: 15.4, unlike: 30.9, black: 2.1}
  N=2 A: {A: 84.3, B: 61.4, C: 64.5, D: 83.2, E: 3.9, rest: 55.4, unlike: 58.4, black: 84.5}
  N=2 B: {A: 76.6, B: 77.2, C: 72.1, D: 75.1, E: 7.2, rest: 60.9, unlike: 44.2, black: 75.4}
  N=2 C: {A: 12.7, B: 31.1, C: 91.0, D: 90.8, E: 32.2, rest: 31.7, unlike: 9.8, black: 86.4}
  N=2 D: {A: 87.8, B: 86.2, C: 90.0, D: 91.4, E: 57.9, rest: 77.8, unlike: 62.7, black: 89.7}
  N=2 E: {A: 84.6, B: 73.1, C: 67.5, D: 78.4, E: 90.2, rest: 50.9, unlike: 59.4, black: 75.4}
  N=5 A: {A: 86.5, B: 84.3, C: 86.2, D: 86.0, E: 85.1, rest: 84.7, unlike: 84.4, black: 86.2}
  N=5 B: {A: 67.1, B: 89.4, C: 88.0, D: 65.4, E: 50.0, rest: 85.1, unlike: 87.9, black: 89.0}
  N=5 C: {A: 74.8, B: 87.7, C: 87.7, D: 86.5, E: 66.9, rest: 84.6, unlike: 86.1, black: 87.5}
  N=5 D: {A: 92.8, B: 91.2, C: 92.1, D: 93.3, E: 76.4, rest: 91.5, unlike: 89.9, black: 92.8}
  N=5 E: {A: 71.8, B: 89.1, C: 89.7, D: 89.3, E: 89.7, rest: 86.6, unlike: 80.3, black: 89.8}
  N=10 A: {A: 88.4, B: 88.3, C: 88.5, D: 87.7, E: 87.6, rest: 87.8, unlike: 88.5, black: 88.4}
  N=10 B: {A: 87.5, B: 88.4, C: 88.3, D: 88.3, E: 88.8, rest: 88.1, unlike: 88.1, black: 88.4}
  N=10 C: {A: 89.2, B: 90.5, C: 91.0, D: 90.8, E: 90.3, rest: 90.3, unlike: 90.2, black: 91.4}
  N=10 D: {A: 86.7, B: 87.5, C: 87.2, D: 87.1, E: 87.0, rest: 87.5, unlike: 87.3, black: 87.3}
  N=10 E: {A: 87.4, B: 88.3, C: 88.4, D: 88.8, E: 88.4, rest: 88.1, unlike: 88.0, black: 88.7}
  N=50 A: {A: 91.5, B: 91.3, C: 91.0, D: 91.4, E: 91.0, rest: 91.0, unlike: 91.2, black: 90.2}
  N=50 B: {A: 84.0, B: 85.4, C: 85.1, D: 85.2, E: 85.0, rest: 85.1, unlike: 84.9, black: 85.2}
  N=50 C: {A: 90.0, B: 90.0, C: 90.6, D: 90.1, E: 90.8, rest: 90.3, unlike: 90.2, black: 90.3}
  N=50 D: {A: 90.0, B: 90.7, C: 90.1, D: 90.3, E: 90.2, rest: 90.1, unlike: 90.1, black: 90.0}
  N=50 E: {A: 86.4, B: 86.8, C: 86.5, D: 86.8, E: 86.5, rest: 87.0, unlike: 86.9, black: 87.5}
