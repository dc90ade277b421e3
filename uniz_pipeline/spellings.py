"""The other ways in which a user or a file may spell an id. It needs no Polars, for questions."""

import re
import unicodedata

WHOLE_NUMBER = r"^(-?(?:0|[1-9][0-9]*))\.00?$"  # as a column of floats has it


def stored_spelling(text: str) -> str:
    """Return an id as the readers store it where nothing speaks against: é composed, 12.0 as 12."""
    return re.sub(WHOLE_NUMBER, r"\1", unicodedata.normalize("NFC", text))


def spellings(text: str) -> set[str]:
    """Return the spellings of an id that has been read, among them those that it had in a file."""
    if not text.isascii():
        return {text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)}
    if text.lstrip("-").isdigit():
        return {text, f"{text}.0", f"{text}.00"}
    return {text, stored_spelling(text)} if text.endswith("0") else {text}
