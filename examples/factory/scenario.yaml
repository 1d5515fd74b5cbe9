# Parts on a belt, under a fixed camera. Run make_models.py first.
# The brackets are mirror images, and the bolts differ only in size, so the scale is physical.
classes:
  bracket_left: &bracket {models: models/bracket_left.stl, units: mm, up: z, rotation: upright}
  bracket_right: {<<: *bracket, models: models/bracket_right.stl}
  bolt_small: {models: models/bolt_small.stl, units: mm}
  bolt_large: {models: models/bolt_large.stl, units: mm}
  washer: {models: models/washer.stl, units: mm}
count: 1000
image: {width: 256, height: 256}
objects: {count: [2, 7], scale: physical, margin: 0.9}
camera: {distance: [0.58, 0.62], fov: 30, elevation: [80, 90]}
background: {kind: belt, turn: [-5, 5], width: [0.8, 1.1]}
occluders: {count: [0, 1], aimed: 0}
