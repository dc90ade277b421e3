"""This package drafts a `uniz.yaml` from the user's files, for `uniz init --from`.

`survey` sorts the files by kind, `samples` and `columns` look into the tables, a module for each
kind of section chooses its settings, and `project_draft` puts them together.
"""

from uniz_pipeline.cli.drafting.project_draft import draft_project

__all__ = ["draft_project"]
