"""Errors meant for the user: each message names the cause and the remedy."""


class PpcvError(Exception):
    """The job failed, wholly or in part."""

    exit_code = 1


class InputError(PpcvError):
    """A file, flag or setting is wrong; trying again unchanged cannot help."""

    exit_code = 2


class QuestionError(PpcvError):
    """One question cannot be processed. It is recorded, and the others go on."""


class OutageError(PpcvError):
    """No server answers. The run stops, and the same command resumes it."""
