# Step 5: the light's intensity and colour are random.
extends: tilkin-object-depth
lighting: {intensity: [0, 1], color: [[0.4, 1], [0.4, 1], [0.4, 1]]}
