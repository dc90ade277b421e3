"""Errors that a user can fix. Front ends show their message without a traceback."""


class UniZError(ValueError):
    """Something in the project, its inputs or a question needs the user's attention."""


class InputError(UniZError):
    """An input file cannot be read as described. The message names the file and the fix."""
