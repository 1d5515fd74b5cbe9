"""Blender as a child process: the client that starts it, and the server that runs inside it."""
