"""The resource `uniz_run`, whose config is what the Launchpad can set for one run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import dagster as dg
from pydantic import Field

from uniz_pipeline.project.graph_settings import MAX_TOPICS
from uniz_pipeline.resources.history import alive


class RunOptions(dg.ConfigurableResource):  # type: ignore[type-arg]
    """Settings for this run alone. The next run that leaves them out goes back to uniz.yaml."""

    seed: int | None = Field(default=None, ge=0, lt=2**32, description="Takes the place of `seed`.")
    topics: int | None = Field(
        default=None, ge=1, le=MAX_TOPICS, description="Takes the place of `topics`."
    )
    refit: bool = Field(
        default=False, description="Fit the model anew, and not from its last version."
    )
    allow_shrink: bool = Field(
        default=False, description="Accept that much data has gone, or that a day looks damaged."
    )

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        with alive(context.instance, context.run.run_id if context.run else ""):
            yield self
