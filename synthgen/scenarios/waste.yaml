# Tilkin's four waste classes under the default recipe: crushed, dirty, on floors and before clutter.
classes:
  plastic_bottle: {models: "builtin:plastic_bottle", share: 2}
  aerosol: builtin:aerosol
  coloured_glass: builtin:coloured_glass
  hard_plastic: builtin:hard_plastic
count: 2000
