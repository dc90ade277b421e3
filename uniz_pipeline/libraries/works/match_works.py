"""Match references to works, so that all references to one paper get the same work id."""

import hashlib
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from uniz_pipeline.libraries.works.descriptions import describe_works
from uniz_pipeline.libraries.works.grouping import (
    MAX_CANDIDATES,
    CitedForm,
    DisjointSets,
    cited_form,
    distance,
    grouped,
    match,
    paper_forms,
)
from uniz_pipeline.libraries.works.rewordings import join_rewordings
from uniz_pipeline.libraries.works.titles import identifiers, title_key, words

ALIASES = pl.Schema({"alias": pl.String(), "work_id": pl.String()})


@dataclass(frozen=True)
class MatchedWorks:
    """The works of a library, and the work that each reference cites."""

    works: pl.DataFrame  # WORKS: each cited work, and each paper of the library
    references: pl.DataFrame  # paper_id, reference, work_id, raw
    aliases: pl.DataFrame  # ALIASES: the ids that each work would have outside the library
    titles: pl.DataFrame  # work_id, title: each title under which a work is cited
    unknown: list[str]  # the overrides that name nothing


def match_works(
    papers: pl.DataFrame,
    references: pl.DataFrame,
    same: Sequence[tuple[str, str]] = (),
    different: Sequence[tuple[str, str]] = (),
    sure_titles: Collection[str] = (),
) -> MatchedWorks:
    """Match references to each other and to the library's papers.

    `same` and `different` hold pairs of titles, DOIs, arXiv ids or paper ids. Where the two
    contradict each other, `different` wins. The papers of `sure_titles` keep theirs, however cited.
    """
    references = references.sort("paper_id", "reference")
    own, cited = _forms(papers, references)
    tally = Counter([*own.values(), *cited])
    forms = sorted(tally, key=lambda form: (-tally[form], repr(form)))
    counts = [tally[form] for form in forms]
    names = _Overrides(forms if same or different else [])
    groups = DisjointSets(len(forms), [names.sides(a, b) for a, b in different])
    for a, b in same:
        if all(sides := (names.find(a)[1], names.find(b)[1])):
            groups.join_all(sorted(sides[0] | sides[1]))
    match(forms, counts, groups)
    join_rewordings(forms, groups)

    work_of: dict[CitedForm, str] = {}
    taken = set(own)
    for members in grouped((groups.find(at), at) for at in range(len(forms))).values():
        group = [forms[at] for at in members]
        if library := [form for form in group if form.paper_id]:
            work_of.update(_nearest_papers(group, library))
            continue
        best = _most_cited(group, tally)
        work_of.update(dict.fromkeys(group, _new_work_id(best, taken)))

    ids = pl.Series([work_of[form] for form in cited], dtype=pl.String)
    matched = references.with_columns(work_id=ids)
    # An id that a work outside the library would take from any of its titles and identifiers.
    aliases = {
        (_hashed(name), work_id)
        for form, work_id in work_of.items()
        for name in ([_name(form)] if form.title else []) + list(form.identifiers)
    }
    return MatchedWorks(
        describe_works(papers, matched, sure_titles),
        matched.select("paper_id", "reference", "work_id", "raw"),
        pl.DataFrame(sorted(aliases), ALIASES, orient="row"),
        matched.select("work_id", "title").drop_nulls().unique(),
        list(names.unknown),
    )


def _forms(
    papers: pl.DataFrame, references: pl.DataFrame
) -> tuple[dict[str, CitedForm], list[CitedForm]]:
    """Return the form of each paper and of each reference."""
    own = {
        paper_id: form._replace(paper_id=paper_id)
        for paper_id, form in zip(papers["paper_id"], paper_forms(papers), strict=True)
    }
    cited: list[CitedForm] = []
    columns = ("paper_id", "reference", "record", "raw")
    fields = ("title", "surnames", "year", "doi", "arxiv")
    for paper_id, number, record, raw, *rest in references.select(*columns, *fields).iter_rows():
        found = own.get(record) or cited_form(*rest)
        if record and record not in own:
            found = found._replace(identifiers=(*found.identifiers, f"record:{record}"))
        elif not (record or found.title or found.identifiers):
            # The whole entry serves as a title. A bare "Ibid." matches nothing.
            entry = words(raw)
            alone = () if len(entry) > 3 else (f"entry:{paper_id}:{number}",)
            found = found._replace(title=() if alone else entry, identifiers=alone)
        cited.append(found)
    return own, cited


def _most_cited(group: Sequence[CitedForm], tally: Counter[CitedForm]) -> CitedForm:
    """Return the most cited form of the most cited title."""
    keys: Counter[str] = Counter()
    for form in group:
        keys[form.key] += tally[form]
    return max(group, key=lambda form: (bool(form.title), keys[form.key]))


def _nearest_papers(
    group: Sequence[CitedForm], library: Sequence[CitedForm]
) -> Iterator[tuple[CitedForm, str]]:
    """Pair each form with the nearest library paper, since several may share a title."""

    def traits(form: CitedForm) -> list[Hashable]:
        return [*form.identifiers, (form.key, form.year), form.key, None]

    papers = sorted(library, key=lambda paper: paper.paper_id or "")
    alike = grouped((trait, at) for at, paper in enumerate(papers) for trait in traits(paper))
    for form in group:
        candidates = {at for trait in traits(form) for at in alike.get(trait, [])[:MAX_CANDIDATES]}
        nearest = min(candidates, key=lambda at: (distance(form, papers[at]), at))
        yield form, form.paper_id or papers[nearest].paper_id or ""


def _new_work_id(form: CitedForm, taken: set[str]) -> str:
    """Return an id that is a hash of the form's title, and add it to those `taken`."""
    name = _name(form)
    while (work_id := _hashed(name)) in taken:
        name += f" {form.surnames} {form.year} {form.identifiers}"
    taken.add(work_id)
    return work_id


def _name(form: CitedForm) -> str:
    if not form.title:
        return form.identifiers[0]
    return f"{form.key} {form.surnames[:1]}" if form.is_generic else form.key


def _hashed(name: str) -> str:
    return "w" + hashlib.blake2b(name.encode(), digest_size=6).hexdigest()


class _Overrides:
    """An index of forms by paper id, identifier and title, to resolve `same` and `different`."""

    def __init__(self, forms: Sequence[CitedForm]) -> None:
        self.unknown: dict[str, None] = {}
        self._papers = grouped((form.paper_id, at) for at, form in enumerate(forms))
        self._ids = grouped(
            (name, at) for at, form in enumerate(forms) for name in form.identifiers
        )
        self._titles = grouped((form.key, at) for at, form in enumerate(forms) if form.title)

    def find(self, name: str) -> tuple[int, set[int]]:
        """Return how loose a name is, from 0 for a paper id to 2 for a title, and its forms."""
        ids = (*identifiers(name, name), f"record:{name}")
        by_id = [at for key in ids for at in self._ids.get(key, ())]
        kinds = (self._papers.get(name), by_id, self._titles.get(title_key(name)))
        for looseness, found in enumerate(kinds):
            if found:
                return looseness, set(found)
        self.unknown[name] = None
        return len(kinds), set()

    def sides(self, a: str, b: str) -> tuple[set[int], set[int]]:
        """Return the forms of two names. A form that has both goes with the more exact name."""
        (_, exact), (_, loose) = sorted((self.find(a), self.find(b)), key=lambda found: found[0])
        return exact, loose - exact
