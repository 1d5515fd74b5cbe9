# Step 1 of Tilkin's ladder (2023, section 5.1.2): objects before Unity's default sky, under its default light.
# The shares are those of the thesis's training set (Table 4.1). It gives no size, field of view or image count.
classes:
  plastic_bottle: {models: "builtin:plastic_bottle", share: 83.70}
  aerosol: {models: "builtin:aerosol", share: 9.59}
  coloured_glass: {models: "builtin:coloured_glass", share: 4.01}
  hard_plastic: {models: "builtin:hard_plastic", share: 2.70}
count: 5000
splits: {train: 0.6, val: 0.2, test: 0.2}
image: {width: 640, height: 640}
objects: {count: [1, 2], classes: one, rotation: euler, size: 0.45, depth: 1, crush: 0, dirt: 0}
camera: {fov: 60, elevation: 0}
background: {kind: sky}
lighting: {count: 1, azimuth: 30, elevation: 50, color: [1, 0.96, 0.84], intensity: 1, ambient: 0.35}
occluders: {count: 0}
effects: []
