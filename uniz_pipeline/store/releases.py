"""The versions that a section has published before, to which `uniz rollback` can go back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

from uniz_pipeline.store.manifest import SPACE, Entry, Manifest, published

# A night's lists are judged by the run that replaces them, so the last good ones are two back.
KEPT = 2
SCORES = "evaluation"


@dataclass(frozen=True)
class Release:
    """A topic space, with its scores if it has any."""

    space: Entry
    scores: Entry | None

    @classmethod
    def served(cls, manifest: Manifest, section: str) -> Self:
        scores = manifest.get(f"{section}/{SCORES}")
        is_of_space = scores is not None and scores in published(manifest)
        return cls(manifest[f"{section}/{SPACE}"], scores if is_of_space else None)

    def __iter__(self) -> Iterator[Entry]:
        return filter(None, (self.space, self.scores))

    def rewritten(self, space: Entry) -> Self:
        """Return it with a space that has lost some rows. The scores are taken to hold for that."""
        lineage = self.scores.lineage | {space.key: space.version} if self.scores else {}
        return type(self)(space, self.scores and replace(self.scores, lineage=lineage))


@dataclass(frozen=True)
class Releases:
    """What the manifest has of one section, beside its current assets."""

    earlier: list[Release] = field(default_factory=list)  # newest first
    rolled_back: float | None = None  # when, in seconds since the epoch; until a run publishes

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        earlier = [
            Release(Entry(**each["space"]), each["scores"] and Entry(**each["scores"]))
            for each in stored["earlier"]
        ]
        return cls(earlier, stored["rolled_back"])

    def as_json(self) -> dict[str, Any]:
        # `asdict` would copy every entry's notes first.
        earlier = [
            {"space": vars(each.space), "scores": each.scores and vars(each.scores)}
            for each in self.earlier
        ]
        return {"earlier": earlier, "rolled_back": self.rolled_back}

    def succeeded(self, served: Release, by: Entry) -> Self:
        """Return the releases once a new topic space has taken the place of the `served` one."""
        kept = (each for each in (served, *self.earlier) if _may_stand_in(each.space, by))
        return type(self)(list(kept)[:KEPT])

    def revised(self, revise: Callable[[Release], Release | None]) -> Self:
        return replace(self, earlier=list(filter(None, map(revise, self.earlier))))


def _may_stand_in(old: Entry, new: Entry) -> bool:
    def kind(space: Entry) -> tuple[bool, bool]:
        return "privacy" in space.info, bool(space.folders)  # a log's, and a library's

    # A log of store format 1, which has no privacy settings, may hold personal details.
    is_safe = old.info.get("privacy", {}) is not None
    return is_safe and kind(old) == kind(new) and old.version != new.version
