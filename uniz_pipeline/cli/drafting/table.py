"""A table that a draft may use: files with the same columns, and what each column is good for."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from uniz_pipeline.cli.drafting import vocabulary
from uniz_pipeline.cli.drafting.columns import MOST, Column, Kind, best_called
from uniz_pipeline.cli.drafting.draft import Draft

MAX_ATTRIBUTES = 8  # each is an edge type, and takes time to fit
_MAX_GAPS = 0.7
_FEW_VALUES = 5
FEW_ROWS = 30  # in fewer, even a column of authors may have none twice


@dataclass(frozen=True, eq=False)
class Table:
    files: list[Path]
    patterns: str | list[str]
    label: str  # its name in messages
    title: str  # of its file or folder, without an ending
    columns: list[Column]

    @property
    def has_header(self) -> bool:
        return isinstance(self.columns[0].reference, str)

    @property
    def size(self) -> int:
        return sum(path.stat().st_size for path in self.files)

    @cached_property
    def name(self) -> Column | None:
        """The column that has a title or a name for each row."""
        texts = [c for c in self.columns if c.kind in (Kind.VALUE, Kind.TEXT) and c.variety > 0.6]
        if named := best_called(texts, "name"):
            return named
        first, second = self.columns[:2]
        is_lookup = first.variety == 1 and second in texts and second.share(r"\p{L}{3}") > 0.5
        is_other = second.split or second.words > 20 or second.is_called("text", "attribute")
        return second if is_lookup and not is_other and not self._is_edge_list else None

    @cached_property
    def key(self) -> Column | None:
        """The column that says which thing a row describes, if each thing has one row."""
        if self._is_edge_list:
            return None
        filled = [c for c in self.columns if c.gaps < 0.03 and c.reference != "" and not c.split]
        ids = [c for c in filled if c.can_identify and c.kind is not Kind.EMAIL]
        named = [
            column
            for column in ids
            if column.is_called("key", "product") or vocabulary.names_an_id(column.name)
            # A shop's export has further rows for a product's variants, with no title.
            if column.variety > 0.98 or (self.name and column.variety >= 1 - self.name.gaps > 0)
        ]
        first = [c for c in ids if c is self.columns[0] and c.variety == 1]
        if self.has_header and self.name and self.name.variety == 1:
            # A number by which nobody would ask, such as a rank, is of use only if names repeat.
            first = [c for c in first if c.kind is not Kind.INTEGER] + [self.name]
        titles = [self.name] if self.name and self.name.variety > 0.8 else []
        return next(iter(named + first + titles), None)

    @property
    def texts(self) -> list[Column]:
        """The columns of free text. Names count if they are long, as titles of papers are."""
        found = [c for c in self.columns if c.kind is Kind.TEXT and c.gaps < _MAX_GAPS]
        named = [c for c in found if c.is_called("text") or c is self.name]
        return named if any(c is not self.name for c in named) else found[:3]

    def attributes(self, taken: Collection[Column | None]) -> list[Column]:
        """Return the other columns whose values tie rows together, the most telling first."""
        found: list[Column] = []
        for column in self.columns:
            # `Authors` and `Author(s) ID` say the same, but `Star1` and `Star2` do not.
            is_again = any(
                other.noun == column.noun != "" and not column.name[-1].isdigit() for other in found
            )
            if column not in taken and not is_again and _why_no_attribute(column) is None:
                found.append(column)
        found.sort(key=lambda column: not column.is_called("attribute"))
        telling = [
            c for c in found if c.is_called("attribute") or c.pieces.n_unique() >= _FEW_VALUES
        ]
        return (telling if len(telling) > 2 else found)[:MAX_ATTRIBUTES]

    def leave_out_others(
        self, used: Collection[Column | None], draft: Draft, why: str = ""
    ) -> None:
        for column in self.columns:
            if column not in used:
                cause = why or _why_no_attribute(column) or "other columns say more"
                draft.leave_out(str(column), cause, self.label)

    @property
    def _is_edge_list(self) -> bool:
        first, second = self.columns[:2]
        are_nodes = first.is_called("node") and second.is_called("node")
        is_shared = second.kind is Kind.VALUE and second.found_in(first) > 0.2
        return are_nodes or (is_shared and not second.name)


def _why_no_attribute(column: Column) -> str | None:
    if column.is_called("user"):
        return "users, whom only a log keeps private"
    is_id = vocabulary.names_an_id(column.name) or column.is_called("node", "peer", "product")
    is_bare = column.reference == 2 and len(column.distinct) > 2
    if column.kind is not Kind.VALUE and not (column.can_identify and (is_id or is_bare)):
        return str(column.kind.value)
    if column.reference == "":
        return "it has no name"
    if column.gaps >= _MAX_GAPS:
        return "mostly empty"
    counts = column.pieces.unique_counts()
    if counts.sort()[-1] >= MOST * len(column.pieces):
        return "the same in nearly every row"
    is_expected = column.is_called("attribute") and len(column.cells) < FEW_ROWS
    if len(counts) > 0.95 * len(column.pieces) and not is_expected:
        return "hardly any value comes twice"
    return None
