"""The code that runs inside Blender. It needs only what every Blender from 3.4 on has, and decides nothing."""
