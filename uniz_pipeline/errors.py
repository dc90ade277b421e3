"""Errors that a user can fix. Front ends show their message without a traceback."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

FULL_DISK = "The disk is full. Free some space and run again; the last results are intact."


class UniZError(ValueError):
    """Something in the project, its inputs or a question needs the user's attention."""


class InputError(UniZError):
    """An input file cannot be read as described. The message names the file and the fix."""


class NotFound(UniZError):
    """A question names an entity, an algorithm or a work that does not exist, or is private."""


class ProjectError(UniZError):
    """A mistake in uniz.yaml. `where` is the path of keys that leads to it."""

    def __init__(self, message: str, *where: str | int) -> None:
        super().__init__(message)
        self.where = where


def disk_is_full(error: BaseException | str) -> bool:
    """Each library has its own kind of error for it, but they all pass these words on."""
    words = "No space left on device", "Disk quota exceeded", "database or disk is full"
    return any(each in str(error) for each in words)


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else all of them."""
    options = list(choices)
    near = get_close_matches(word, options, n=1)
    return f"Did you mean `{near[0]}`?" if near else f"Choose from: {', '.join(options)}."


def some_of(items: Sequence[str], most: int = 10) -> str:
    """The first few items, and how many more there are."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
