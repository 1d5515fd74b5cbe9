# The values that the reference shows in pictures. `set` changes the base scene for a section, and `for` for one key.
base:
  classes: {can: "builtin:aerosol", tub: "builtin:hard_plastic"}
  seed: 4
  image: {width: 144, height: 144}
  objects: {count: 2, size: 0.55, margin: 0.8, crush: 0, dirt: 0, rotation: upright}
  background: {kind: floor, litter: 0, textures: none, color: "#b0a898"}
  camera: {elevation: 40, fov: 50}
  lighting: {count: 1, azimuth: 50, elevation: 30, intensity: 0.8, ambient: 0.5, softness: 5}
  occluders: {count: 0}
  effects: []
sections:
  classes.NAME:
    at: classes.can.
    set: [objects.count=1]
    keys:
      models: ["builtin:plastic_bottle", "builtin:aerosol", "builtin:coloured_glass", "builtin:hard_plastic"]
  classes.NAME.material:
    at: classes.can.material.
    set: [objects.count=1, objects.size=0.9]
    keys: {color: [red, white], metal: [0, 1], roughness: [0.1, 1], hue: [0, 120], brightness: [0.3, 1.5]}
  image:
    at: image.
    keys: {width: [72, 144], height: [72, 144]}
  objects:
    at: objects.
    for:
      empty: [objects.count=1]
      classes: [objects.count=6, objects.size=0.35]
      rotation: [background=sky]
      depth: [background=sky]
      scale: [camera.distance=1.2]
      overlap: [background=sky]
      crush: [objects.count=1, objects.size=0.9]
      crush_by: [objects.count=1, objects.size=0.9, objects.crush=1]
    keys:
      count: [1, 3]
      empty: [0, 1]
      classes: [many, one]
      rotation: [uniform, euler, stable, upright, none]
      turn: [0, 90]
      scale: [image, physical]
      size: [0.25, 0.6]
      depth: [1, 2]
      margin: [0, 1]
      overlap: [0, 1]
      crush: [0, 0.5, 1]
      crush_by: [[squash], [dent], [crumple], [bend], [twist]]
      dirt: [0, 1]
  "background: clutter":
    at: background.
    set: ["background={kind: clutter, count: 60}"]
    for: {color: [background.plain=1], hue: [background.plain=0]}
    keys:
      textures: [builtin, none, ./wood.png]
      plain: [0, 1]
      color: [random, white]
      hue: [0, 120]
      lifelike: [0, 1]
      count: [10, 400]
      size: [0.1, 0.5]
  "background: floor, table or belt":
    at: background.
    set: [objects.size=0.3, "background={kind: floor, litter: 0, plain: 0, lifelike: 0}"]
    for: {width: [background=belt], turn: [background=belt, background.width=0.6]}
    keys: {kind: [floor, table, belt], count: [0, 40], litter: [0, 40], width: [0.5, 0.9], turn: [0, 60]}
  "background: shelf":
    at: background.
    set: [background=shelf, "objects={count: 14, crush: 0}", "camera={}"]
    keys: {facings: [1, 7], turn: [0, 35]}
  "background: images":
    at: background.
    set: ["background={images: ./bricks.png}"]
    keys: {images: [./wood.png, ./bricks.png], crop: [1, 0.3]}
  "background: sky":
    at: background.
    set: [background=sky]
    keys: {horizon: [0.3, 0.7]}
  "background: color":
    at: background.
    set: [background=color]
    keys: {color: ["#00ff00", navy]}
  occluders:
    at: occluders.
    set: [background=sky, objects.count=1, "occluders={count: 2, aimed: 1}"]
    for: {hover: [background=floor, camera.elevation=85]}
    keys:
      count: [0, 5]
      size: [0.15, 0.4]
      aimed: [0, 1]
      visible: [0.9, 0.4]
      hover: [0, 1]
      alike: [0, 1]
      models: ["builtin:coloured_glass", "builtin:plastic_bottle"]
  lighting:
    at: lighting.
    for: {fill: [lighting.count=3], environment: [lighting.intensity=0.2, lighting.ambient=1]}
    keys:
      count: [0, 1, 4]
      azimuth: [-60, 60]
      elevation: [-10, 60]
      color: [white, orange]
      intensity: [0.2, 1.5]
      fill: [0, 1]
      ambient: [0, 1]
      environment: [none, builtin, ./dusk.hdr]
      shadows: [true, false]
      softness: [0, 60]
  camera:
    at: camera.
    for: {distance: [objects.scale=physical]}
    keys:
      fov: [15, 90]
      intrinsics: [{fx: 150}, {fx: 150, fy: 220, cx: 20}]
      elevation: [15, 90]
      roll: [0, 30]
      distance: [1.2, 2.5]
  "effects: exposure": {at: effects.0., set: ["effects=[exposure]"], for: {auto: [lighting.intensity=0.1, lighting.ambient=0.08]}, keys: {stops: [-1.5, 1], auto: [0, 1]}}
  "effects: white_balance": {at: effects.0., set: ["effects=[white_balance]"], keys: {warmth: [-1, 1], tint: [-0.4, 0.4]}}
  "effects: vignette": {at: effects.0., set: ["effects=[vignette]"], keys: {strength: [0, 0.7]}}
  "effects: defocus": {at: effects.0., set: ["effects=[defocus]"], keys: {radius: [0, 3]}}
  "effects: motion_blur": {at: effects.0., set: ["effects=[{kind: motion_blur, length: 10}]"], keys: {length: [2, 14], angle: [0, 90]}}
  "effects: blur": {at: effects.0., set: ["effects=[blur]"], keys: {sigma: [0, 2]}}
  "effects: noise": {at: effects.0., set: ["effects=[{kind: noise, sigma: 0.08}]"], keys: {sigma: [0.02, 0.15], grain: [1, 4]}}
  "effects: tone": {at: effects.0., set: ["effects=[tone]"], keys: {contrast: [0.5, 1.6], saturation: [0, 1.8]}}
  "effects: sharpen": {at: effects.0., set: ["effects=[sharpen]"], keys: {amount: [0, 3]}}
  "effects: jpeg": {at: effects.0., set: ["effects=[jpeg]"], keys: {quality: [90, 5]}}
