"""Tell the format of a bibliography from the start of its file."""

import re
from pathlib import Path
from typing import Literal

from uniz_pipeline.graphs.bibliographies import openalex
from uniz_pipeline.graphs.bibliographies.entries import opening

Format = Literal["dblp", "openalex", "aminer"]


def recognise(path: Path) -> Format | None:
    """Return the format that the file plainly has, or None."""
    text = opening(path)
    if text.startswith("PAR1"):
        return "openalex" if openalex.FIELDS & set(openalex.parquet_columns(path)) else None
    if text.startswith(openalex.DELETIONS):
        return "openalex"
    if text.startswith("<"):
        return "dblp" if re.search(r"<(?:!DOCTYPE )?dblp\b", text) else None
    if not text.startswith(("{", "[")):
        has_tags = all(re.search(rf"(?m)^#{tag}", text) for tag in (r"\*", "index"))
        return "aminer" if has_tags else None
    keys = set(re.findall(r'"(\w+)"\s*:', text))
    if keys & openalex.FIELDS or re.search(r'"id"\s*:\s*"https://openalex.org/W', text):
        return "openalex"
    is_aminer = keys & {"n_citation", "indexed_abstract"} or keys >= {"title", "authors", "venue"}
    # The papers of S2ORC have those three too, and belong in a library.
    is_s2orc = keys & {"paper_id", "paperId", "corpusid", "body_text"}
    return "aminer" if is_aminer and keys & {"id", "_id"} and not is_s2orc else None
