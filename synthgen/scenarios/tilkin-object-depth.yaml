# Step 4: the objects' depth is uniform over a range. This was the thesis's best configuration.
extends: tilkin-background-texture
objects: {depth: [0.55, 2.2]}
