# Step 2: plain, randomly turned shapes fill the background.
extends: tilkin-default-background
background: {kind: clutter, count: 400, textures: none, color: "#d9d9d9"}
