"""The incorporation order of section 2.3, and which earlier segments each one takes as priors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from uniz_pipeline.errors import ProjectError, suggest

MATRIX = "matrix"  # the name under which an outside matrix serves as a prior


@dataclass(frozen=True)
class Link:
    """What the order needs to know of a segment."""

    types: frozenset[str]
    text: bool = False
    density: float | None = None
    priors: tuple[str, ...] | None = None  # None: every earlier segment that shares a type
    leads: bool = False  # an outside matrix, PLSA and NMF take no prior, so they come first


@dataclass(frozen=True)
class Place:
    name: str
    priors: tuple[str, ...]
    reason: str


def incorporation_order(links: Mapping[str, Link], given: Sequence[str] = ()) -> list[Place]:
    """Text first, then denser first, each segment joined to one before it; or as given."""
    _check(links, given)
    order: dict[str, Place] = {}
    waiting = sorted(links, key=lambda name: _rank(links[name]))
    if given:
        waiting = [MATRIX] * (MATRIX in links and MATRIX not in given) + list(given)
    while waiting:
        candidates = waiting[:1] if given else waiting
        name = next((n for n in candidates if _can_follow(links[n], order, links)), None)
        if name is None:
            raise _stuck(waiting[0], list(order), links, bool(given))
        link = links[name]
        priors = tuple(link.priors or (n for n in order if links[n].types & link.types))
        order[name] = Place(name, priors, "the order is given" if given else _reason(name, link))
        waiting.remove(name)
    return list(order.values())


def given_order(types: Mapping[str, Sequence[str]]) -> list[Place]:
    """Return the places of segments that are fitted in the order of `types`, their entity types."""
    return incorporation_order({name: Link(frozenset(t)) for name, t in types.items()}, list(types))


def _rank(link: Link) -> tuple[bool, bool, bool, bool, float]:
    return not link.leads, link.priors != (), link.density == 0, not link.text, -(link.density or 0)


def _can_follow(link: Link, order: Mapping[str, Place], links: Mapping[str, Link]) -> bool:
    if link.priors is not None:
        return all(name in order for name in link.priors) and bool(link.priors) == bool(order)
    return not order or (not link.leads and any(links[n].types & link.types for n in order))


def _reason(name: str, link: Link) -> str:
    if link.leads:
        return "an outside matrix comes first" if name == MATRIX else "its method takes no prior"
    if link.priors:
        return "it follows the priors that it names"
    density = "" if link.density is None else f" (density {link.density:.2g})"
    return ("text comes first" if link.text else "the densest that can come next") + density


def _check(links: Mapping[str, Link], given: Sequence[str]) -> None:
    parts: list[tuple[set[str], list[str]]] = []
    for name, link in links.items():
        joined = [part for part in parts if part[0] & link.types]
        parts = [part for part in parts if part not in joined]
        types = set(link.types).union(*(part[0] for part in joined))
        parts.append((types, [n for part in joined for n in part[1]] + [name]))
        for prior in link.priors or ():
            where = ("edges", name, "priors", prior)
            others = [other for other in links if other != name]
            if prior not in others:
                raise ProjectError(
                    f"no other edge type is called that. {suggest(prior, others)}", *where
                )
            if not links[prior].types & link.types:
                raise ProjectError(f"{prior} shares no entity type with {name}. Remove it.", *where)
    if len(parts) > 1:
        listed = " and ".join(f"[{', '.join(n)}: {', '.join(sorted(t))}]" for t, n in parts)
        raise ProjectError(
            f"{listed} share no entity type, so they cannot share topics. Check the spelling of "
            "`from` and `to`, add an edge type that joins them, or make them separate graphs.",
            "edges",
        )
    if given and sorted(set(links) - {MATRIX}) != sorted(n for n in given if n != MATRIX):
        raise ProjectError(f"must list each edge type once: {', '.join(links)}.", "order")


def _stuck(name: str, placed: list[str], links: Mapping[str, Link], given: bool) -> ProjectError:
    link = links[name]
    if link.leads or link.priors == ():
        return ProjectError(
            f"only the first segment can do without priors, and {placed[0]} is first. "
            f"Remove `method` or the empty `priors`, or {name} would have topics of its own.",
            "edges",
            name,
        )
    if link.priors:
        late = ", ".join(prior for prior in link.priors if prior not in placed)
        fix = "Change `order`." if given else "Priors cannot form a circle."
        return ProjectError(
            f"{late} cannot be fitted before {name}. {fix}", "edges", name, "priors"
        )
    return ProjectError(
        f"{name} shares no entity type with {', '.join(placed)}, so it cannot come next.",
        "order" if given else "edges",
    )
