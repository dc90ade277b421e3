"""This package reads search and click logs into normalised rows, a batch at a time."""

from uniz_pipeline.logs.readers.log_batches import USUAL_REJECTS, normalise_rows, read_log
from uniz_pipeline.logs.readers.log_layout import ROWS, LogLayout
from uniz_pipeline.logs.readers.normalisation import normalise_pages, normalise_queries

__all__ = [
    "ROWS",
    "USUAL_REJECTS",
    "LogLayout",
    "normalise_pages",
    "normalise_queries",
    "normalise_rows",
    "read_log",
]
