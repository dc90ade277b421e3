"""Judge what a column holds, from a sample of its cells and from its name."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import polars as pl

from uniz_pipeline.cli.drafting import vocabulary
from uniz_pipeline.logs.readers.times import TimeReader

MOST = 0.9  # the share of cells that must look alike
_JUDGED_CELLS = 2000
_PROSE_WORDS = 5  # in a piece of text, on average; names of people and things are shorter
_EPOCH = r"^(?:[3-9]\d{8}|1\d{9})(?:\d{3}){0,3}(?:\.\d+)?$|^(?:19|20)\d\d[01]\d[0-3]\d\d{6}$"
_INTEGER = r"^-?\d+(?:\.0+)?$"
_NUMBER = r"^[-+$€£]? ?[\d.,]*\d(?:[eE][-+]?\d+)?(?: ?[%€]| \p{L}{1,7})?$"


class Kind(Enum):
    """What a column holds, in the words that say why it was left out."""

    EMPTY = "empty"
    INDEX = "row numbers"
    TIME = "dates or times"
    INTEGER = "numbers, not things that rows share"
    NUMBER = "measures, not things that rows share"
    FLAG = "yes or no"
    URL = "addresses"
    EMAIL = "e-mail addresses"
    OBJECTS = "objects printed as text, which `split` cannot cut"
    TEXT = "free text"
    VALUE = "names or ids"


@dataclass(frozen=True, eq=False)
class Column:
    """A column of a sample. With no header, `reference` is a number and `name` is a guess."""

    reference: str | int
    name: str
    cells: pl.Series  # text or lists of text, and null where empty

    def __str__(self) -> str:
        if isinstance(self.reference, int):
            return f"column {self.reference}"
        return f"`{self.reference}`" if self.reference else "the column with no name"

    @cached_property
    def values(self) -> pl.Series:
        """The cells that are filled, with each element of a list by itself."""
        return (self.cells.explode() if self.cells.dtype == pl.List else self.cells).drop_nulls()

    @cached_property
    def distinct(self) -> pl.Series:
        """Each value once, with whole numbers spelled alike."""
        return self.values.str.replace(r"^(\d+)\.0+$", "$1").unique()

    @property
    def gaps(self) -> float:
        return self.cells.null_count() / len(self.cells)

    @property
    def variety(self) -> float:
        """The share of the values that are new: 1 if none comes twice."""
        return len(self.distinct) / max(1, len(self.values))

    @property
    def noun(self) -> str:
        return vocabulary.noun(self.name)

    def is_called(self, *roles: str) -> bool:
        return any(vocabulary.rank(self.name, role) is not None for role in roles)

    @property
    def can_identify(self) -> bool:
        """Whether its cells could be ids, whatever its name."""
        kinds = (Kind.INTEGER, Kind.VALUE, Kind.URL, Kind.EMAIL)
        is_code = self.kind is Kind.NUMBER and vocabulary.names_an_id(self.name)
        is_title = self.kind is Kind.TEXT and self.is_called("name", "page") and self.variety < MOST
        return self.kind in kinds or is_code or is_title

    @cached_property
    def words(self) -> float:
        return _words(self._judged)

    def share(self, pattern: str) -> float:
        return _mean(self._judged.str.contains(pattern))

    def found_in(self, other: "Column") -> float:
        """Return the share of its distinct values that the other column has too."""
        return _mean(self.distinct.is_in(other.distinct.implode()))

    @cached_property
    def kind(self) -> Kind:
        if self._judged.is_empty():
            return Kind.EMPTY
        if self._is_index():
            return Kind.INDEX
        if self._is_time():
            return Kind.TIME
        for kind, pattern in (
            (Kind.INTEGER, _INTEGER),
            (Kind.NUMBER, _NUMBER),
            (Kind.FLAG, r"^(?i:true|false|yes|no)$"),
            (Kind.URL, r"^(?:\w+://|www\.|/)\S*$"),
            (Kind.EMAIL, r"^[^@\s]+@[^@\s]+\.\w+$"),
            (Kind.OBJECTS, r"""(?s)^(?:\[\]|\[?\s*\{\s*['"].*[\]}])$"""),
        ):
            if self.share(pattern) >= (1 if kind is Kind.INTEGER else MOST):
                return kind
        if self.is_called("attribute") or self.split:
            return Kind.VALUE
        # Chinese, Japanese and Thai have no spaces to count.
        is_prose = (
            self.words >= _PROSE_WORDS or self.share(r"[\p{Han}\p{Hiragana}\p{Thai}]{12}") > 0.5
        )
        return Kind.TEXT if is_prose or (self.is_called("text") and self.words > 1) else Kind.VALUE

    @cached_property
    def split(self) -> str | None:
        """The separator, if its cells are lists of names."""
        if self.cells.dtype == pl.List or self.is_called("text", "name", "query") > self.is_called(
            "attribute"
        ):
            return None
        if self.is_printed_list:
            return (
                ","
                if self.words < _PROSE_WORDS * _mean(self._judged.str.count_matches(",") + 1)
                else None
            )
        for separator in ("|", ";", ",", " / "):
            parts = self._judged.str.split(separator)
            lengths, pieces = parts.list.len(), parts.explode().str.strip_chars()
            if not _mean(lengths > 1) or _words(pieces) >= _PROSE_WORDS + self.is_called(
                "attribute"
            ):
                continue
            if separator in "|;" and _mean(lengths > 1) >= 0.01:
                return separator
            # "Moss, Ann" and "Paris, France" are one name each. The pieces of a list are whole
            # names, or vary in number, or also stand alone.
            several = parts.filter(lengths > 1).explode().str.strip_chars()
            stand_alone = _mean(several.is_in(self._judged.implode())) >= 0.2
            is_plural = self.name.lower().endswith("s") and _mean(lengths == 2) < MOST
            are_whole = self.is_called("attribute") and _mean(several.str.contains(" ")) >= MOST
            if stand_alone or is_plural or are_whole or _mean(lengths > 2) >= 0.2:
                return separator
        return None

    @property
    def is_printed_list(self) -> bool:
        return self.share(r"""(?s)^\[\s*(?:['"].*)?\]$""") >= MOST

    @cached_property
    def pieces(self) -> pl.Series:
        """The values, cut at `split`."""
        if not self.split:
            return self.values
        return self.values.str.split(self.split).explode().str.strip_chars(" []'\"")

    def times(self, date_order: str) -> pl.DataFrame:
        """Return the `day` and `is_readable` of some values from all over the sample."""
        return TimeReader("UTC", date_order, look_ahead=list).read(self._judged)

    @cached_property
    def _judged(self) -> pl.Series:
        values = self.values.gather_every(1 + len(self.values) // _JUDGED_CELLS)
        return values.filter(~values.is_in(["NA", "N/A", "NaN", "NULL", "null", "\\N"])).str.head(
            2000
        )

    def _is_index(self) -> bool:
        is_named = self.name.lower() in ("index", "idx", "row", "#", "level_0", "...1")
        has_no_name = self.reference == "" or self.name.startswith(("Unnamed: ", "__index_level"))
        return (is_named or has_no_name) and self.share(_INTEGER) == 1

    def _is_time(self) -> bool:
        if vocabulary.names_an_id(self.name) or self.share(r"\d") < MOST:
            return False
        if self.share(r"^[\d.]+$") >= MOST and self.share(r"\..*\.") < MOST:
            # Any number can be read as some time, so its size or its name must say that it is one.
            is_day = (
                self.is_called("time") and self.share(r"^(?:\d{8}|[34]\d{4}(?:\.\d+)?)$") >= MOST
            )
            may_be_id = self.reference == 1 or self.is_called("user", "page", "session", "node")
            return is_day or (self.share(_EPOCH) >= MOST and not may_be_id)
        return any(_mean(self.times(order)["is_readable"]) >= MOST for order in ("dmy", "mdy"))


def best_called(columns: Iterable[Column], role: str) -> Column | None:
    """Return the column with the most usual name for the role, preferring ids to names."""
    named = [column for column in columns if column.is_called(role)]
    return min(
        named,
        key=lambda c: (vocabulary.rank(c.name, role), not vocabulary.names_an_id(c.name)),
        default=None,
    )


def _mean(numbers: pl.Series) -> float:
    return float(numbers.sum()) / max(1, len(numbers))


def _words(texts: pl.Series) -> float:
    return _mean(texts.str.count_matches(r"\S+"))
