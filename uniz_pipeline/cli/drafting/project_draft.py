"""Draft a whole project from a file or a folder, and write it if it is sound."""

import glob
from collections.abc import Callable
from pathlib import Path

import yaml

from uniz_pipeline.cli.drafting.draft import Draft, Guess
from uniz_pipeline.cli.drafting.graph_draft import draft_graph
from uniz_pipeline.cli.drafting.log_draft import draft_log
from uniz_pipeline.cli.drafting.log_roles import log_roles
from uniz_pipeline.cli.drafting.patterns import common_folder, patterns_of
from uniz_pipeline.cli.drafting.survey import Survey, survey
from uniz_pipeline.english import counted
from uniz_pipeline.errors import UniZError
from uniz_pipeline.project.examples import write_new
from uniz_pipeline.project.loading import ProjectSettings, validated
from uniz_pipeline.project.yaml_file import FILE
from uniz_pipeline.tables.files import display_name, present_files


def draft_project(root: Path, source: Path, say: Callable[[str], None]) -> None:
    """Write ROOT/uniz.yaml, which refers to the data where it lies, and say what was guessed."""
    if (root / FILE).exists():
        raise UniZError(f"{root} is a project already. Choose another folder.")
    draft = make_draft(root.resolve(), source)
    omissions = [f"- {each}" for each in draft.omissions()]
    if not draft.sections:
        advice = "Nothing was written. `uniz init` without --from gives a file to fill in."
        raise UniZError(
            "\n".join([f"No project can be drafted from {source}.", *omissions, advice])
        )
    text = draft.text()
    validated(ProjectSettings, yaml.safe_load(text))
    write_new(root, {FILE: text.encode()})
    for line in (f"Wrote {root / FILE}, with these guesses:", *(f"- {g}" for g in draft.guesses())):
        say(line)
    for line in ["Left out:", *omissions] if omissions else []:
        say(line)


def make_draft(root: Path, source: Path) -> Draft:
    if not source.exists():
        raise UniZError(f"There is no file or folder {source}.")
    if source.is_dir():
        folder = source.resolve()
        files, title = present_files(root, [f"{glob.escape(str(folder))}/**/*"]), folder.name
    else:
        folder = source.parent.resolve()
        files, title = (
            present_files(root, [str(folder / source.name)]),
            source.name.partition(".")[0],
        )
    if not files:
        raise UniZError(f"{source} holds no files.")
    draft = Draft()
    found = survey(files, folder, root, draft)
    _add_library(found, folder, root, draft)
    ubi = found.files.pop("ubi", [])
    for format, paths in found.files.items():
        settings = {"file": patterns_of(paths, root, may_grow=False), "format": format}
        why = (
            f"Papers, authors, venues and citations, from {counted(len(paths), 'file')} of "
            f"{format} records. Add `venues` or `years` to keep only some."
        )
        draft.add("graphs", format, Guess({"bibliography": settings}, why))
    logs = {table: roles for table in found.tables if (roles := log_roles(table))}
    if logs or ubi:
        others = [table for table in found.tables if table not in logs]
        draft.add("logs", title, draft_log(logs, ubi, others, root, draft))
    elif graph := draft_graph(found.tables, draft):
        draft.add("graphs", title, graph)
    return draft


def _add_library(found: Survey, folder: Path, root: Path, draft: Draft) -> None:
    """Add the papers. Whichever are fewer, papers or tables, are taken for notes on the others."""
    papers = found.files.pop("papers", [])
    if len(papers) <= len(found.tables) + ("ubi" in found.files) and (found.tables or found.files):
        for path in papers:
            draft.leave_out(display_name(path, folder), "documents among data files")
    elif papers:
        for table in found.tables:
            draft.leave_out(table.label, "tables among papers")
        found.tables = []
        documents = patterns_of(papers, root, may_grow=len(papers) > 1)
        why = f"A library of the papers in {counted(len(papers), 'file')}."
        draft.add("libraries", common_folder(papers).name, Guess({"documents": documents}, why))
