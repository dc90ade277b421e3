"""How an error ends a step: at once with its message, or with a retry if it may pass."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
import duckdb

from uniz_pipeline.errors import InputError, UniZError, disk_is_full

RETRY_SECONDS = (2, 10, 60)
PASSING = [  # what a network drive or a busy machine reports for a while
    os.strerror(getattr(errno, name))
    for name in ("EIO", "ESTALE", "ETIMEDOUT", "EAGAIN", "EBUSY", "EMFILE", "ENFILE", "ECONNRESET")
]


@contextmanager
def failing_clearly(asset: str, attempt: int | None) -> Iterator[None]:
    """Turn the errors that a user can act on into Dagster's. Any other keeps its traceback.

    A RetryPolicy would also retry a mistake in uniz.yaml, and a run that the user has stopped.
    """
    try:
        yield
    except (UniZError, OSError, duckdb.IOException) as error:
        if attempt is not None and attempt < len(RETRY_SECONDS) and _may_pass(error):
            raise dg.RetryRequested(len(RETRY_SECONDS), RETRY_SECONDS[attempt]) from error
        raise dg.Failure(f"{asset}: {error}", allow_retries=False) from None


def _may_pass(error: BaseException) -> bool:
    while isinstance(error, InputError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, UniZError) or disk_is_full(error):
        return False
    # Polars and DuckDB give no errno, but they pass the system's words on.
    return isinstance(error, TimeoutError | ConnectionError) or any(
        words in str(error) for words in PASSING
    )
