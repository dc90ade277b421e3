"""What a check on data has found. In Dagster, each finding is the result of an asset check."""

from collections.abc import Iterable
from dataclasses import dataclass

from uniz_pipeline.errors import UniZError

ACCEPT = "accept it with `uniz run --allow-shrink`, or `allow_shrink` in the Launchpad"


@dataclass(frozen=True)
class Finding:
    """The outcome of one check. One that fails is only a warning, unless it `blocks` the run."""

    check: str
    passed: bool
    message: str
    blocks: bool = False


def raise_if_blocked(findings: Iterable[Finding]) -> None:
    if messages := [finding.message for finding in findings if finding.blocks]:
        raise UniZError(" ".join(messages))
