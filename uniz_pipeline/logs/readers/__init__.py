"""Search and click logs to frames of normalised rows, a file and a batch at a time."""

from uniz_pipeline.logs.readers.log_layout import ROWS, LogLayout
from uniz_pipeline.logs.readers.normalisation import normalise_pages, normalise_queries
from uniz_pipeline.logs.readers.reading import USUAL_REJECTS, normalise_rows, read_log

__all__ = [
    "ROWS",
    "USUAL_REJECTS",
    "LogLayout",
    "normalise_pages",
    "normalise_queries",
    "normalise_rows",
    "read_log",
]
