"""Models, shapes and textures that we make ourselves."""
