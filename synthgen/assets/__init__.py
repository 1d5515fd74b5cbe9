"""Users' files and built-ins, prepared once into meshes, materials and textures."""
