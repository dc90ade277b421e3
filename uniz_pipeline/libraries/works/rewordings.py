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
NEGATIONS = frozenset(["no", "non", "not", "without"])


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
    preprints = [
        {name for name in each.identifiers if name.startswith("arxiv:")} for each in (a, b)
    ]
    if all(preprints) and preprints[0].isdisjoint(preprints[1]):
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
    # With no name, another word or a negation may be all that tells a sequel: convex, nonconvex.
    is_longer = (first <= second or second <= first) and NEGATIONS.isdisjoint(first ^ second)
    return bool(is_named or is_longer) and len(first & second) >= max(
        count, share * len(first | second)
    )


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
