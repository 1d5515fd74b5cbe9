# Step 3: the shapes get textures of random hue.
extends: tilkin-background-shape
background: {textures: builtin, hue: [0, 360]}
