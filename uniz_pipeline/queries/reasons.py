"""Evidence as sentences. Each names what it rests on, with a count that the tables bear out."""

from collections.abc import Iterable

import numpy as np

from uniz_pipeline.english import counted, plural
from uniz_pipeline.queries.space import Space
from uniz_pipeline.ranking.evidence import Evidence, Witness
from uniz_pipeline.ranking.rows import Ints
from uniz_pipeline.ranking.signals import NEWNESS

NAMED_WORDS, NAMED_OTHERS = 5, 2
LONGEST_NAME = 70
NEW = 0.25  # the newness of an item that was first used two half-lives ago
TOO_WEAK = "Only links that are too weak to name lead to it."
FILLER = "Nothing leads to it, and it only fills the list."
# The ways from one work of a library to another, or to another's algorithm.
BY_CITATION = {
    ("cites",): "It is cited by {start}.",
    ("cites reversed",): "It cites {start}.",
    ("cocited",): "It is cited together with {start} in {papers}.",
    ("cites", "cites reversed"): "It cites {works} that {start} cites too{names}",
    ("cites reversed", "cites"): "Both it and {start} are cited by {papers}{names}",
    ("cites", "cites"): "It is cited by {papers} that {start} cites{names}",
    ("cites reversed", "cites reversed"): "It cites {papers} citing {start}{names}",
    ("cites", "cocited"): "It is cited together with {works} that {start} cites{names}",
    ("cites reversed", "cocited"): "It is cited together with {papers} citing {start}{names}",
    ("cocited", "cites"): "It is cited by {papers} cited together with {start}{names}",
    ("cocited", "cites reversed"): "It cites {works} cited together with {start}{names}",
    ("cocited", "cocited"): "Both it and {start} are cited together with {works}{names}",
    ("cites", "algorithm_paper reversed"): "Its paper is cited by {start}.",
    ("cites reversed", "algorithm_paper reversed"): "Its paper cites {start}.",
    ("cocited", "algorithm_paper reversed"): "Its paper is cited together with {start}.",
}


class Reasons:
    """The sentences of one answer, for which all names are looked up at once."""

    def __init__(
        self, space: Space, witness: Witness, evidence: Iterable[Evidence | None], results: Ints
    ) -> None:
        self.space, self.witness = space, witness
        wanted = results.tolist()
        for each in filter(None, evidence):
            wanted += [*each.shared[:NAMED_WORDS], *([] if each.start is None else [each.start])]
        self.entities = dict(zip(wanted, space.at(np.array(wanted, np.intp)), strict=True))

    def of(self, evidence: Evidence, result: int) -> str:
        start, hops, count = evidence.start, evidence.hops, evidence.count
        if start is None:
            return self._with_all_given(evidence)
        names, is_library = self._names(evidence), bool(self.space.ranker.graph.aliases)
        if is_library and (form := BY_CITATION.get(tuple(hop.name for hop in hops))):
            counts = {"papers": counted(count, "paper"), "works": counted(count, "work")}
            return form.format(start=self._name(start), names=names, **counts)
        if len(hops) == 1:
            return self._by_edge(evidence, start, result)
        middle = hops[len(hops) // 2]
        shared = counted(count, "word" if middle.text and middle.is_reversed else middle.start)
        if any(hop.counted != "weight" for hop in hops):  # pairs below the floor are left out
            shared = f"at least {shared}"
        if len(hops) == 4:
            return f"Their {plural(hops[0].end)} share {shared}{names}"
        if hops[0].back != hops[1].name and any(hop.start == hop.end for hop in hops):
            way = f"by {hops[0].edge_type} and then {hops[1].edge_type}"
            return f"It is reached from {self._name(start)} {way}, through {shared}{names}"
        if hops[0].text and hops[0].is_reversed:
            if hops[1].text:
                return f"It is with {self._name(start)} in {shared}{names}"
            return f"It has {shared} with the word {self._name(start)}{names}"
        if hops[1].text and not hops[1].is_reversed:
            return f"It is in {shared} linked to {self._name(start)}{names}"
        if start == self.witness.asker:
            are_peers = hops[0].start == hops[1].end or hops[0].text
            both = "They share" if are_peers else "Both are linked to"
            return f"{both} {shared}{names}"
        return f"It shares {shared} with {self._name(start)}{names}"

    def diffuse(self, result: int) -> str:
        """Say why a result is listed that walks reach, but none by evidence that may be named."""
        if fellows := self.witness.fellows(result):
            return f"It shares {counted(fellows, 'user')} with the history as a whole."
        return TOO_WEAK

    def popular(self, result: int) -> str:
        """Say that a result is a popular fall-back, and how popular."""
        question, floor = self.witness.question, self.space.floor
        audience = self.space.ranker.graph.audience(question.source, question.target)
        if floor.person:  # a page is not popular for its words or attributes
            audience = [
                hop for hop in audience if hop.end == floor.person or hop.counted != "weight"
            ]
        counts = {hop: len(self.witness.edges(hop, result).columns) for hop in audience}
        if not any(counts.values()):
            return FILLER
        hop, count = max(counts.items(), key=lambda each: each[1])
        if hop.end == floor.person and count < floor.people:
            return "It is popular."
        least = "" if hop.counted == "weight" else "at least "
        newness = self.space.ranker.timely.get(NEWNESS)
        trait = (
            "new and popular" if newness is not None and newness[-1, result] > NEW else "popular"
        )
        return f"It is {trait}, with {least}{counted(count, hop.end)}."

    def _with_all_given(self, evidence: Evidence) -> str:
        if not evidence.hops:
            if evidence.count:
                return f"The user has had it before, with weight {evidence.count:,.6g}."
            return "It is in the given history."
        if len(evidence.hops) > 1:
            path = ", then ".join(hop.edge_type for hop in evidence.hops)
            return f"What was given leads to it by {path}."
        return f"It has {evidence.count:,} of the words{self._names(evidence)}"

    def _by_edge(self, evidence: Evidence, start: int, result: int) -> str:
        (hop,), count = evidence.hops, evidence.count
        if hop.counted != "weight":
            query, page = (result, start) if hop.is_reversed else (start, result)
            who = counted(count, "user" if hop.counted == "people" else "click")
            return f"{who} went from {self._name(query)} to {self._name(page)}."
        if hop.text:
            has = "It has the word" if hop.is_reversed else "It is a word of"
            return f"{has} {self._name(start)}."
        # Between peers, and for merged edge types, the count is a sum that no row of `edges` has.
        is_one_row = hop.start != hop.end and hop.edge_type in self.space.info["segments"]
        weight = f", with weight {count:,.6g}" if is_one_row and count != 1 else ""
        return f"They are linked by {hop.edge_type}{weight}."

    def _names(self, evidence: Evidence) -> str:
        """End a sentence with the most telling of what is shared, unless two people share it."""
        shared, person = evidence.shared, self.space.floor.person
        if not shared or evidence.hops[-1].end == person:
            return "."
        if self.entities[shared[0]]["entity_type"] in self.space.info["text_types"]:
            names = [self.entities[at]["name"] for at in shared[:NAMED_WORDS]]
        else:
            names = [self._quoted(at) for at in shared[:NAMED_OTHERS]]
        more = len(shared) - len(names)
        return f": {', '.join(names)}" + (f" and {more:,} more." if more else ".")

    def _name(self, position: int) -> str:
        """Return an entity's name. One that has only an id gets its type before that."""
        entity = self.entities[position]
        is_word = entity["entity_type"] in self.space.info["text_types"]
        is_bare = entity["name"] == entity["entity_id"] and not is_word
        return f"{entity['entity_type']} " * is_bare + self._quoted(position)

    def _quoted(self, position: int) -> str:
        entity = self.entities[position]
        name = entity["name"]
        if len(name) > LONGEST_NAME and name != entity["entity_id"]:  # an address is kept whole
            name = name[: LONGEST_NAME - 1].rstrip() + "…"
        return f'"{name}"'
