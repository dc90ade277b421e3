"""Give one spelling to ids that tools write in two: 12 as 12.0, and é as e with an accent."""

from dataclasses import dataclass

import polars as pl

from uniz_pipeline.spellings import WHOLE_NUMBER
from uniz_pipeline.tables.notes import note

_FRACTION = r"^-?[0-9]+\.[0-9]*[1-9][0-9]*$|^[0-9]+\.[0-9]+\.[0-9]+$"  # 1.5, 1.10 or 1.0.2
_LEAST_FRACTIONS = 0.1  # of the distinct ids with a point; fewer are stray cells


def composed(texts: pl.Series) -> pl.Series:
    """Return the texts in Unicode's composed form, NFC."""
    at = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    return texts.clone().scatter(at, texts.gather(at).str.normalize("NFC")) if len(at) else texts


@dataclass
class IdColumn:
    """Spells the ids of one column, whole or a batch at a time.

    pandas writes 12 as 12.0 wherever a column has a gap. But where ids such as 1.5 or 1.0.2 are
    common, 1.0 is a version or a code, and stays.
    """

    may_be_versions: bool = True
    wholes: int = 0  # the ids such as 12.0 so far
    fractions: int = 0

    def __call__(self, ids: pl.Series) -> pl.Series:
        ids = composed(ids)
        pointed = ids.filter(ids.str.contains(".", literal=True))
        wholes = pointed.filter(pointed.str.contains(WHOLE_NUMBER)).n_unique()
        self.wholes += wholes
        if self.may_be_versions:
            self.fractions += pointed.filter(pointed.str.contains(_FRACTION)).n_unique()
        if not wholes or self.fractions >= _LEAST_FRACTIONS * (self.wholes + self.fractions):
            return ids
        note("read ids such as 12.0 as 12.")
        return ids.str.replace(WHOLE_NUMBER, "${1}")
