# Products on shelves. Run make_models.py first.
# The two juices differ only in colour, which the defaults keep: nothing shifts the hue of your own models.
classes:
  juice_orange: models/juice_orange.glb
  juice_grapefruit: models/juice_grapefruit.glb
  oats: models/oats.glb
  peas: models/peas.glb
count: 500
image: {width: 256, height: 256}
objects: {count: [8, 20], turn: [-20, 20]}
background: {kind: shelf, facings: [1, 4]}
