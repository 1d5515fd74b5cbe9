"""Every error that synthgen raises on purpose, with the exit code that the command gives for it."""


class SynthgenError(Exception):
    """The base of the family."""

    exit_code = 1


class InputError(SynthgenError, ValueError):
    """A scenario, model, image, data set or option is wrong. The message names the file and the cause."""

    exit_code = 2


class BlenderError(SynthgenError):
    """Blender is missing, would not start, or failed."""

    exit_code = 3


class OutputError(SynthgenError):
    """A file could not be written."""

    exit_code = 4


class FramesError(BlenderError):
    """Some frames failed at every attempt. `frames` lists them, and the others are written."""

    exit_code = 5
    frames: tuple[int, ...] = ()
