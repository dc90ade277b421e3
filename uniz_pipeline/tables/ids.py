"""Give one spelling to ids that tools write in two: 12 as 12.0, and é as e with an accent."""

from dataclasses import dataclass

import polars as pl

from uniz_pipeline.spellings import WHOLE_NUMBER
from uniz_pipeline.tables.notes import note

_FRACTION = r"^-?[0-9]+\.[0-9]*[1-9][0-9]*$|^[0-9]+\.[0-9]+\.[0-9]+$"  # 1.5, 1.10 or 1.0.2


def composed(texts: pl.Series) -> pl.Series:
    """Return the texts in Unicode's composed form, NFC."""
    at = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    return texts.clone().scatter(at, texts.gather(at).str.normalize("NFC")) if len(at) else texts


@dataclass
class IdColumn:
    """Spells the ids of one column, whole or a batch at a time.

    pandas writes 12 as 12.0 wherever a column has a gap. But beside 1.5 or 1.0.2, an id such as
    1.0 is a version or a code, and stays.
    """

    name: str = "ids"  # for the note
    has_fractions: bool = False

    def __call__(self, ids: pl.Series) -> pl.Series:
        ids = composed(ids)
        if self.has_fractions or not ids.str.contains(".", literal=True).any():
            return ids
        self.has_fractions = ids.str.contains(_FRACTION).any()
        if self.has_fractions or not ids.str.contains(WHOLE_NUMBER).any():
            return ids
        note(f"read {self.name} such as 12.0 as 12.")
        return ids.str.replace(WHOLE_NUMBER, "${1}")
