"""Draft a graph from tables that describe things and tables that link them."""

from dataclasses import dataclass
from typing import Any

from uniz_pipeline.cli.drafting import vocabulary
from uniz_pipeline.cli.drafting.columns import Column, Kind, best_called
from uniz_pipeline.cli.drafting.draft import Draft, Guess, new_name, room_for_gaps
from uniz_pipeline.cli.drafting.entity_types import EntityTypes
from uniz_pipeline.cli.drafting.table import Table
from uniz_pipeline.english import plural

_MATRIX_COLUMNS = 8


@dataclass(frozen=True)
class _Edges:
    table: Table
    ends: tuple[Column, Column]
    types: tuple[str, str]
    weight: Column | None = None
    is_text: bool = False

    def settings(self) -> Guess:
        (subject, other), (reader, writer) = self.ends, self.types
        settings: dict[str, Any] = {"from": reader, "to": writer, "file": self.table.patterns}
        settings["columns"] = [subject.reference, other.reference]
        why = f"In {self.table.label}, {subject} is the {reader} and {other} "
        if self.is_text:
            return Guess(settings | {"text": True}, why + "is text about it.")
        if other.split:
            settings["split"] = other.split
            why += f"lists {plural(writer)} with `{other.split}` between them"
        else:
            why += f"is {'another' if reader == writer else 'its'} {writer}"
        if self.weight:
            settings["weight"] = self.weight.reference
            why += f", weighed by {self.weight}"
        return Guess(settings, why + ".")


def draft_graph(tables: list[Table], draft: Draft) -> Guess | None:
    """Return a graph's settings, or None if no table gives an edge."""
    types = EntityTypes(tables)
    found = [edges for table in tables for edges in _edges(table, types)]
    if not found:  # long names may be all that there is to go by
        titled = [(t, t.key, t.name) for t in tables if t.key and t.name and t.name.words > 2]
        found = [_text(*each, types) for each in titled]
    has_text = any(edges.is_text for edges in found)
    # Beside the words of a text, the numbers of terms would be taken for words too.
    repeats = [edges for edges in found if has_text and not edges.is_text and "term" in edges.types]
    found = [edges for edges in found if edges not in repeats]

    edge_types: dict[str, Guess] = {}
    gaps: dict[str, float] = {}
    for edges in found:
        edge_types[new_name("_".join(edges.types), edge_types)] = edges.settings()
        may_be_empty = edges.is_text or bool(edges.ends[1].split)
        needed = [edges.ends[0], None if may_be_empty else edges.ends[1], edges.weight]
        gaps[str(edges.ends[not may_be_empty])] = min(1, sum(c.gaps for c in needed if c))
    unnamed = {kind for edges in found for kind in edges.types[: 1 if edges.is_text else 2]}
    entities: dict[str, Guess] = {}
    for table in tables:
        used = {c for edges in found if edges.table is table for c in (*edges.ends, edges.weight)}
        key, name = table.key, table.name
        if key and name and key is not name and (kind := types.of(key)) in unnamed:
            unnamed.remove(kind)
            names = {"file": table.patterns, "columns": [key.reference, name.reference]}
            why = f"Each {kind} is shown by its {name} in {table.label}."
            entities[kind] = Guess({"names": names}, why)
            used |= {key, name}
            gaps[str(name)] = max(name.gaps, key.gaps, 1 - key.variety)
        if used:
            table.leave_out_others(used, draft)
        elif any(edges.table is table for edges in repeats):
            draft.leave_out(table.label, "terms are taken from the text instead")
        else:
            draft.leave_out(table.label, _why_unused(table))
    settings = {"edges": edge_types} | ({"entities": entities} if entities else {})
    return Guess(settings | room_for_gaps(gaps), _summary(found)) if found else None


def _summary(found: list[_Edges]) -> str:
    kinds = dict.fromkeys(kind for edges in found for kind in edges.types)
    text = f"A graph of {', '.join(map(plural, kinds))}."
    if any(column.is_called("user") for edges in found for column in edges.ends):
        text += " Its users have no times, so it is not a log, and it has no privacy floor."
    for table in dict.fromkeys(edges.table for edges in found):
        if table.key and table.key is table.name and table.key.variety < 1:
            text += f" Rows with the same {table.key} count as one, since {table.label} has no ids."
    return text


def _edges(table: Table, types: EntityTypes) -> list[_Edges]:
    has_times = any(column.kind is Kind.TIME for column in table.columns)
    # What users did and when is for a log alone.
    columns = [c for c in table.columns if not (has_times and c.is_called("user"))]
    ids = [c for c in columns if c.can_identify and c.reference != "" and not c.split]
    # Further on, a column of numbers is a year or a score unless its name says otherwise.
    are_pairs = not table.texts
    ids = [
        column
        for column in ids
        if column.kind is not Kind.INTEGER
        or vocabulary.is_known(column.name)
        or column in columns[: 1 + are_pairs]
    ]
    subject = table.key or best_called(ids, "node") or next(iter(ids), None)
    if subject not in columns or subject is None or _is_matrix(table):
        return []
    texts = [column for column in table.texts if column is not subject or column is table.name]
    others = table.attributes({subject, table.name, *texts})
    if not table.key:
        texts = [column for column in texts if column not in ids]
        # In a list of links, the other end need not repeat, and may be a user.
        ends = [
            column
            for column in ids
            if column is not subject and column not in texts
            if column.is_called("node", "peer", "page", "user", "name") or column.reference == 2
        ]
        others = ends[:1] or others or [c for c in ids[1:2] if len(columns) <= 3]
    weight = _weight(table, {subject, *others}) if len(others) == 1 and not table.key else None
    links = [_Edges(table, (subject, c), types.of_ends(subject, c), weight) for c in others]
    return [_text(table, subject, column, types) for column in texts] + links


def _text(table: Table, subject: Column, text: Column, types: EntityTypes) -> _Edges:
    return _Edges(table, (subject, text), (types.of(subject) or "item", "term"), is_text=True)


def _weight(table: Table, ends: set[Column]) -> Column | None:
    numbers = [
        column
        for column in table.columns
        if column not in ends and column.kind in (Kind.INTEGER, Kind.NUMBER)
        if column.share(r"^[\d.,]+(?:[eE][-+]?\d+)?$") == 1 and column.share(r"^0(?:\.0+)?$") < 0.05
    ]
    third = next((column for column in numbers if column.reference == 3), None)
    return best_called(numbers, "count") or best_called(numbers, "weight") or third


def _is_matrix(table: Table) -> bool:
    are_numbers = all(c.kind in (Kind.INTEGER, Kind.NUMBER, Kind.EMPTY) for c in table.columns[1:])
    has_ids = any(column.is_called("node", "page", "user") for column in table.columns[1:])
    return are_numbers and not has_ids and len(table.columns) >= _MATRIX_COLUMNS


def _why_unused(table: Table) -> str:
    if _is_matrix(table):
        return "a matrix of numbers, where UniZ needs a row for each edge"
    if any(column.is_called("user") for column in table.columns):
        return "it has users, but no column of pages or queries that they share"
    if table.key and table.name and len(table.columns) == 2:
        return "names of things that are in no edge"
    if table.texts and not table.key:
        return "it has text, but no named column of ids or titles that says what each is about"
    if any(column.is_called("query") for column in table.columns):
        return "it has queries, but neither users nor pages"
    return "no column has text, or values that tie its rows to one another or to other tables"
