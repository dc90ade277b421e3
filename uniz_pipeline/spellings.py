"""The other ways in which a user or a file may spell an id. It needs no Polars, for questions."""

import re
import unicodedata

WHOLE_NUMBER = r"^(-?(?:0|[1-9][0-9]*))\.00?$"  # as a column of floats has it


def stored_spelling(text: str) -> str:
    """Return an id as the readers store it where nothing speaks against: é composed, 12.0 as 12."""
    return re.sub(WHOLE_NUMBER, r"\1", unicodedata.normalize("NFC", text))


def written_spellings(text: str) -> set[str]:
    """Return an id, and the spellings in a file that the readers may have stored as it."""
    if not text.isascii():
        return {text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)}
    return {text, f"{text}.0", f"{text}.00"} if text.lstrip("-").isdigit() else {text}
