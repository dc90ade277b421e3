"""Name the entity type of each column of a graph, so that columns of the same things share one."""

from uniz_pipeline.cli.drafting import vocabulary
from uniz_pipeline.cli.drafting.columns import MOST, Column, Kind
from uniz_pipeline.cli.drafting.table import Table


class EntityTypes:
    """The types of the things that tables describe, to which other columns may then refer."""

    def __init__(self, tables: list[Table]) -> None:
        self._keys = {
            column: _described_type(table, column)
            for table in tables
            for column in table.columns
            if column is table.key or (column.name and not column.noun)  # a bare `id`
        }
        self._listed = {t.key: self._keys[t.key] for t in tables if t.key and t.name}

    def of(self, column: Column) -> str:
        """Return the column's type, or "" if neither its name nor its values give one."""
        if column in self._listed:
            return self._listed[column]
        own = self._keys.get(column) or ("" if column.is_called("node") else column.noun)
        if own == "title":
            own = "item"
        for kind in self._listed.values():
            if own == kind or (own.endswith(f"_{kind}") and vocabulary.names_an_id(column.name)):
                return kind  # as of `cited_paper_id`
        return next((kind for key, kind in self._listed.items() if _refers(column, key, own)), own)

    def of_ends(self, subject: Column, other: Column) -> tuple[str, str]:
        """Return the types at the two ends of an edge, which may be the same."""
        reader, writer = self.of(subject), self.of(other)
        if other.is_called("peer"):
            return reader or "node", reader or "node"
        if not reader and not writer:
            is_shared = max(other.found_in(subject), subject.found_in(other)) >= 0.2
            return ("node", "node") if is_shared else ("source", "target")
        return reader or "source", writer or "target"


def _described_type(table: Table, key: Column) -> str:
    # A number such as `Rank` tells rows apart, but does not say what they are.
    is_count = (
        key.kind is Kind.INTEGER and table.has_header and not vocabulary.names_an_id(key.name)
    )
    if key.noun and not is_count and not key.is_called("key", "name", "node"):
        return key.noun
    words = vocabulary.words(table.title)
    for word in words:
        if vocabulary.rank(word, "product") == 0 or vocabulary.rank(word, "user") == 0:
            return vocabulary.singular(word)
    nouns = {column.noun for column in table.columns}
    for kind, signs in (("paper", {"abstract", "doi"}), ("film", {"director", "cast"})):
        if nouns & signs:
            return kind
    is_noun = len(words) == 1 and words[0] not in ("data", "export", "sheet", "table", "train")
    # A file of ids and values, such as labels.txt, is named after the values.
    return vocabulary.singular(words[0]) if is_noun and (table.name or table.texts) else "item"


def _refers(column: Column, key: Column, own_type: str) -> bool:
    """Return whether a column holds the ids that `key` lists."""
    if column.found_in(key) < MOST:
        return False
    # Any small numbers are among the ids of a long list, so they must also fill it.
    is_vague = own_type in ("", "item")
    return column.kind is not Kind.INTEGER or (key.found_in(column) >= (0.5 if is_vague else 1))
