"""Grouping the forms in which works are cited. No rule compares all pairs."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from uniz_pipeline.libraries.works.titles import Words, content, is_typo, overlap

GENERIC = 16  # letters; a shorter title, or one of two words, needs an author in common
DISTINCT = 32  # letters; a longer title is enough by itself
NEIGHBOURS = 3  # how far apart two spellings of a title may stand in sorted order
Key = TypeVar("Key", bound=Hashable)


class Form(NamedTuple):
    """One way in which a work is cited, or a paper of the library."""

    title: Words
    subtitle: str  # the key of what follows a name and a colon
    surnames: Words
    year: int | None
    identifiers: Words
    paper_id: str | None = None

    @property
    def key(self) -> str:
        return "".join(self.title)

    @property
    def is_generic(self) -> bool:
        return len(self.key) < GENERIC or (len(self.title) <= 2 and len(self.key) < DISTINCT)


class Groups:
    """Disjoint sets of forms, which refuse to join what the user has told apart."""

    def __init__(self, size: int, apart: Iterable[tuple[set[int], set[int]]]) -> None:
        self._parents = list(range(size))
        self._sides: dict[int, set[int]] = {}  # n on one side of the nth pair, -n on the other
        for number, (left, right) in enumerate(apart, 1):
            for side, forms in ((number, left), (-number, right)):
                for form in forms:
                    self._sides.setdefault(form, set()).add(side)

    def find(self, form: int) -> int:
        parents = self._parents
        while parents[form] != form:
            parents[form] = parents[parents[form]]
            form = parents[form]
        return form

    def join(self, a: int, b: int) -> bool:
        a, b = sorted((self.find(a), self.find(b)))
        if a != b and b in self._sides:
            if any(-side in self._sides.get(a, ()) for side in self._sides[b]):
                return False
            self._sides.setdefault(a, set()).update(self._sides.pop(b))
        self._parents[b] = a
        return True

    def join_all(self, forms: Iterable[int]) -> None:
        heads: list[int] = []
        for form in forms:
            if not any(self.join(head, form) for head in heads):
                heads.append(form)


def grouped(pairs: Iterable[tuple[Key, int]]) -> dict[Key, list[int]]:
    lists = defaultdict(list)
    for key, form in pairs:
        lists[key].append(form)
    return dict(lists)


def match(forms: Sequence[Form], counts: Sequence[int], groups: Groups) -> None:
    """Join the forms of each work. They come with the most cited first."""
    by_title = grouped((form.key, at) for at, form in enumerate(forms) if form.title)
    for members in by_title.values():
        if len(members) > 1:
            for part in _by_preprint(forms, members):
                _same_title(forms, part, groups)
    _near_titles(forms, by_title, groups)
    _same_identifier(forms, counts, groups)


def _by_preprint(forms: Sequence[Form], members: list[int]) -> Iterable[list[int]]:
    """Split the forms of a generic title by arXiv id. Those with none join the most cited."""
    if not forms[members[0]].is_generic:
        return [members]
    ids = [next((i for i in forms[at].identifiers if i.startswith("arxiv:")), "") for at in members]
    usual = next(filter(None, ids), "")
    return grouped((name or usual, at) for name, at in zip(ids, members, strict=True)).values()


def _same_title(forms: Sequence[Form], members: list[int], groups: Groups) -> None:
    """Join forms of one title. The shorter it is, the more their authors or years must agree."""
    first = forms[members[0]]
    if len(first.key) >= DISTINCT:
        groups.join_all(members)
        return
    for shared in grouped((name, at) for at in members for name in forms[at].surnames).values():
        groups.join_all(shared)
    signed = [at for at in members if forms[at].surnames]
    unsigned = [at for at in members if not forms[at].surnames]
    if not first.is_generic:
        # A team's name in one list is its members' in another.
        for shared in grouped((forms[at].year, at) for at in members).values():
            groups.join_all(shared)
    years = grouped((forms[at].year, at) for at in signed)
    for year, shared in grouped((forms[at].year, at) for at in unsigned).items():
        rivals = years.get(year, signed if year is None or not first.is_generic else [])
        if not first.is_generic:
            groups.join_all([*(rivals or unsigned)[:1], *shared])
        elif len({groups.find(at) for at in rivals}) == 1:
            groups.join_all([rivals[0], *shared])
        else:
            groups.join_all(at for at in shared if not forms[at].identifiers)


def _near_titles(forms: Sequence[Form], by_title: Mapping[str, list[int]], groups: Groups) -> None:
    """Join titles that differ by a typo, a small word, or a method's name in front."""
    heads = {key: members[0] for key, members in by_title.items() if len(key) >= GENERIC}

    def join_if_same_authors(a: int, b: int) -> None:
        one, other = forms[a], forms[b]
        unsigned = not (one.surnames and other.surnames) and len(one.key) >= DISTINCT
        if unsigned or set(one.surnames) & set(other.surnames):
            groups.join(a, b)

    # One typo leaves a long start or a long end as it was, so one of two orders has them close.
    for order in (sorted(heads), sorted(heads, key=lambda key: key[::-1])):
        for place, key in enumerate(order):
            for near in order[place + 1 : place + 1 + NEIGHBOURS]:
                if abs(len(key) - len(near)) > 3 or (key[:8] != near[:8] and key[-8:] != near[-8:]):
                    continue
                if is_typo(forms[heads[key]].title, forms[heads[near]].title):
                    join_if_same_authors(heads[key], heads[near])
    for first, *rest in grouped(
        ("".join(content(forms[at].title)), at) for at in heads.values()
    ).values():
        for at in rest:
            join_if_same_authors(first, at)
    for at in heads.values():
        subtitle = forms[at].subtitle
        if len(subtitle) >= DISTINCT and subtitle in heads:
            bare = forms[heads[subtitle]]
            if bare.surnames[:1] == forms[at].surnames[:1] != ():
                groups.join(at, heads[subtitle])


def _same_identifier(forms: Sequence[Form], counts: Sequence[int], groups: Groups) -> None:
    """Join the forms with an identifier that resemble the work most cited with it."""
    votes: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    roots = [groups.find(at) for at in range(len(forms))]
    by_name = grouped((name, at) for at, form in enumerate(forms) for name in form.identifiers)
    for name, members in by_name.items():
        for at in members:
            votes[roots[at], name.partition(":")[0]][name] += counts[at]
    most = {key: max(tally.values()) for key, tally in votes.items()}
    for name, members in by_name.items():
        kind = name.partition(":")[0]
        # A work that is more often cited with another identifier has this one by mistake.
        sure = [
            at
            for at in members
            if forms[at].title and votes[roots[at], kind][name] == most[roots[at], kind]
        ]
        bare = [at for at in members if not forms[at].title]
        if sure:
            owner = max(
                sure, key=lambda at: (bool(forms[at].paper_id), votes[roots[at], kind][name])
            )
            for at in sure:
                if _resembles(forms[owner], forms[at]):
                    groups.join(owner, at)
            bare.insert(0, owner)
        elif len(bare) < len(members):
            bare.insert(0, next(at for at in members if forms[at].title))
        # With no title to check, a second identifier could tie two works together.
        groups.join_all(at for at in bare if forms[at].title or forms[at].identifiers[0] == name)


def _resembles(a: Form, b: Form) -> bool:
    shared = overlap(a.title, b.title)
    if a.key == b.key or not (a.surnames and b.surnames):
        return a.key in b.key or b.key in a.key or shared >= 0.6
    authors = len(set(a.surnames) & set(b.surnames))
    return (
        shared >= 0.8
        or (authors >= 1 and shared >= 0.4)
        or (authors >= 2 and a.surnames[0] == b.surnames[0])
    )
