"""Join the versions of a work whose authors reworded its title, as from a preprint to its paper."""

from collections.abc import Sequence
from itertools import combinations

from uniz_pipeline.libraries.works.grouping import (
    MAX_CANDIDATES,
    CitedForm,
    DisjointSets,
    grouped,
)
from uniz_pipeline.libraries.works.titles import Words, content_words, numerals

REVISED_WITHIN = 2  # years
# The content words that two titles must share, as a number and as a share of all their words.
# Authors seldom give two works one name, so less is asked of titles that start `Name:`.
SHARED = {"named": (4, 0.5), "unnamed": (7, 0.7)}
SEQUEL = frozenset(["no", "non", "not", "without", "revisited", "erratum", "corrigendum", "reply"])


def join_rewordings(forms: Sequence[CitedForm], groups: DisjointSets) -> None:
    """Join titles of the same authors and first word. `forms` has the most cited first."""
    heads: dict[tuple[str, Words], int] = {}
    for at, form in enumerate(forms):
        if form.title and form.surnames:
            heads.setdefault((form.key, form.surnames), at)
    alike = grouped(((forms[at].surnames, forms[at].title[0]), at) for at in heads.values())
    for members in alike.values():
        for a, b in combinations(members[:MAX_CANDIDATES], 2):
            if _is_reworded(forms[a], forms[b]):
                groups.join(a, b)


def _is_reworded(a: CitedForm, b: CitedForm) -> bool:
    if _have_other_ids(a, b, "arxiv:") or _have_other_ids(a, b, "doi:"):
        return False
    if _is_clipped(a.title, b.title):
        return True
    if not (a.year and b.year and abs(a.year - b.year) <= REVISED_WITHIN):
        return False
    if numerals(a.title) != numerals(b.title):
        return False
    is_named = a.subtitle and b.subtitle and _name(a) == _name(b)
    count, share = SHARED["named" if is_named else "unnamed"]
    first, second = set(content_words(a.title)), set(content_words(b.title))
    if len(first & second) < max(count, share * len(first | second)) or SEQUEL & (first ^ second):
        return False
    # With no name, one other word may be all that tells two works apart: convex, nonconvex.
    return bool(is_named) or first <= second or second <= first


def _have_other_ids(a: CitedForm, b: CitedForm, kind: str) -> bool:
    first, second = ({id for id in form.identifiers if id.startswith(kind)} for form in (a, b))
    return bool(first and second) and first.isdisjoint(second)


def _name(form: CitedForm) -> str:
    return form.key.removesuffix(form.subtitle)


def _is_clipped(a: Words, b: Words) -> bool:
    """Return whether the titles differ in one word, cut short in one: nets and networks."""
    differing = [sorted(pair, key=len) for pair in zip(a, b, strict=False) if pair[0] != pair[1]]
    if len(a) != len(b) or len(differing) != 1:
        return False
    short, long = differing[0]
    start = short.removesuffix("s")
    return len(start) >= 3 and long.isalpha() and long.startswith(start)
