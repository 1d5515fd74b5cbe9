# Tilkin's four waste classes under the default recipe: mixed classes, occluders, varied light, blur and noise.
classes:
  plastic_bottle: {models: "builtin:plastic_bottle", share: 2}
  aerosol: builtin:aerosol
  coloured_glass: builtin:coloured_glass
  hard_plastic: builtin:hard_plastic
count: 2000
objects: {count: [1, 5], size: {log_uniform: [0.2, 0.8]}}
