"""Secrets in a URL's path, as in /reset/<token>: known by the step before them and their shape."""

import re

_ACTIONS = (
    "reset|verif(?:y|ication)|confirm(?:ation)?|invit(?:e|ation)|token|activat(?:e|ion)"
    "|recover|unsubscribe|magic[_-]?link"
)
_QUALIFIERS = "password|e?mail|account|user|accept|access|auth|api|link|code|key"

MAY_HOLD_PATH_TOKEN = rf"(?i:(?:/|%2f)[a-z_-]{{0,40}}(?:{_ACTIONS}))"  # for Polars too

_ACTION = re.compile(
    rf"(?i)(?:(?:{_QUALIFIERS})[_-]?){{0,2}}(?:{_ACTIONS})s?"
    rf"(?:[_-]?(?:{_QUALIFIERS}|{_ACTIONS})){{0,2}}"
)
# What may stand between the action and its token: a user's id or address, or a word such as email.
_BETWEEN = re.compile(rf"(?i:{_QUALIFIERS})|.{{0,3}}|[^A-Z0-9@]*[A-Z0-9@].*")
_TOKEN_CHARACTERS = re.compile(r"(?!0x)(?:[A-Za-z0-9_.~=:+-]|%(?i:3[ad]|2[bf])){16,}")
_WORD = re.compile(r"[a-z]{0,19}(?:[A-Z][a-z]{2,19})*\d{0,4}[a-z]?|[A-Z]{1,12}\d{0,4}|\d{1,12}")


def strip_path_tokens(text: str) -> str:
    """Return the text with nothing in place of each token that a path announces."""
    if not re.search(MAY_HOLD_PATH_TOKEN, text):
        return text
    return re.sub(r"/[^\s?#&;\"'<>()]+", lambda path: _strip(path[0]), text)


def _strip(path: str) -> str:
    steps, is_announced = path.split("/"), False
    for place, step in enumerate(steps):
        if is_announced and _is_token(step.rstrip(",!")):
            steps[place] = ""
        elif _ACTION.fullmatch(step):
            is_announced = True
        elif not _BETWEEN.fullmatch(step):
            is_announced = False
    return "/".join(steps)


def _is_token(step: str) -> bool:
    """Return whether a step is long and, unlike `galaxy-s24-settings`, not made of words."""
    return _TOKEN_CHARACTERS.fullmatch(step) is not None and not is_made_of_words(step)


def is_made_of_words(text: str) -> bool:
    return all(_WORD.fullmatch(part) for part in re.split(r"[_.+ -]", text))
