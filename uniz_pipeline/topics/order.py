"""The incorporation order of section 2.3, and which earlier segments each one takes as priors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from uniz_pipeline.errors import ProjectError, suggest

MATRIX = "matrix"  # the name under which an outside matrix serves as a prior


@dataclass(frozen=True)
class SegmentTraits:
    """The facts about a segment that decide where it comes in the order."""

    types: frozenset[str]
    text: bool = False
    density: float | None = None
    priors: tuple[str, ...] | None = None  # None: every earlier segment that shares a type
    leads: bool = False  # an outside matrix, PLSA and NMF take no prior, so they come first


@dataclass(frozen=True)
class OrderedSegment:
    """A segment in the order, with the segments that are its priors and why it comes there."""

    name: str
    priors: tuple[str, ...]
    reason: str


Traits = Mapping[str, SegmentTraits]  # by the segment's name


def incorporation_order(traits: Traits, given: Sequence[str] = ()) -> list[OrderedSegment]:
    """Return the segments in the order to fit them in, which is `given` or else section 2.3's.

    That rule puts text first and then the denser segments, and each must share an entity type
    with one before it.
    """
    _check(traits, given)
    order: dict[str, OrderedSegment] = {}
    waiting = sorted(traits, key=lambda name: _rank(traits[name]))
    if given:
        waiting = [MATRIX] * (MATRIX in traits and MATRIX not in given) + list(given)
    while waiting:
        candidates = waiting[:1] if given else waiting
        name = next((n for n in candidates if _can_follow(traits[n], list(order), traits)), None)
        if name is None:
            raise _stuck(waiting[0], list(order), traits, bool(given))
        own = traits[name]
        priors = tuple(own.priors or (n for n in order if traits[n].types & own.types))
        reason = "the order is given" if given else _reason(name, own)
        order[name] = OrderedSegment(name, priors, reason)
        waiting.remove(name)
    return list(order.values())


def given_order(types: Mapping[str, Sequence[str]]) -> list[OrderedSegment]:
    """Return the segments in the order of `types`, which gives the entity types of each."""
    traits = {name: SegmentTraits(frozenset(pair)) for name, pair in types.items()}
    return incorporation_order(traits, list(types))


def _rank(own: SegmentTraits) -> tuple[bool, bool, bool, bool, float]:
    return not own.leads, own.priors != (), own.density == 0, not own.text, -(own.density or 0)


def _can_follow(own: SegmentTraits, order: list[str], traits: Traits) -> bool:
    if own.priors is not None:
        return all(name in order for name in own.priors) and bool(own.priors) == bool(order)
    return not order or (not own.leads and any(traits[n].types & own.types for n in order))


def _reason(name: str, own: SegmentTraits) -> str:
    if own.leads:
        return "an outside matrix comes first" if name == MATRIX else "its method takes no prior"
    if own.priors:
        return "it follows the priors that it names"
    density = "" if own.density is None else f" (density {own.density:.2g})"
    return ("text comes first" if own.text else "the densest that can come next") + density


def _check(traits: Traits, given: Sequence[str]) -> None:
    """Refuse a prior that cannot serve, a graph that is not connected, or an incomplete order."""
    parts: list[tuple[set[str], list[str]]] = []  # the types and segments of each connected part
    for name, own in traits.items():
        joined = [part for part in parts if part[0] & own.types]
        parts = [part for part in parts if part not in joined]
        types = set(own.types).union(*(part[0] for part in joined))
        parts.append((types, [n for part in joined for n in part[1]] + [name]))
        for prior in own.priors or ():
            where = ("edges", name, "priors", prior)
            others = [other for other in traits if other != name]
            if prior not in others:
                raise ProjectError(
                    f"no other edge type is called that. {suggest(prior, others)}", *where
                )
            if not traits[prior].types & own.types:
                raise ProjectError(f"{prior} shares no entity type with {name}. Remove it.", *where)
    if len(parts) > 1:
        listed = " and ".join(f"[{', '.join(n)}: {', '.join(sorted(t))}]" for t, n in parts)
        raise ProjectError(
            f"{listed} share no entity type, so they cannot share topics. Check the spelling of "
            "`from` and `to`, add an edge type that joins them, or make them separate graphs.",
            "edges",
        )
    if given and sorted(set(traits) - {MATRIX}) != sorted(n for n in given if n != MATRIX):
        raise ProjectError(f"must list each edge type once: {', '.join(traits)}.", "order")


def _stuck(name: str, placed: list[str], traits: Traits, given: bool) -> ProjectError:
    """Return the error that says why a segment cannot follow those that are `placed`."""
    own = traits[name]
    if own.leads or own.priors == ():
        return ProjectError(
            f"only the first segment can do without priors, and {placed[0]} is first. "
            f"Remove `method` or the empty `priors`, or {name} would have topics of its own.",
            "edges",
            name,
        )
    if own.priors:
        late = ", ".join(prior for prior in own.priors if prior not in placed)
        fix = "Change `order`." if given else "Priors cannot form a circle."
        return ProjectError(
            f"{late} cannot be fitted before {name}. {fix}", "edges", name, "priors"
        )
    return ProjectError(
        f"{name} shares no entity type with {', '.join(placed)}, so it cannot come next.",
        "order" if given else "edges",
    )
