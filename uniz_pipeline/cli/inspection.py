"""`uniz check`: reading a section's files as a run would, while the results stay as they are."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext

from uniz_pipeline.cli.previews import (
    Preview,
    edge_preview,
    log_preview,
    page_preview,
    value_previews,
)
from uniz_pipeline.errors import UniZError
from uniz_pipeline.findings import Finding
from uniz_pipeline.graphs.inputs import InputFiles, Work, graph_inputs
from uniz_pipeline.graphs.segments import (
    build_segment,
    check_not_empty,
    note_densities,
    noted_densities,
    raw_name,
    raw_rows,
)
from uniz_pipeline.logs.catalogue import catalogue_input
from uniz_pipeline.logs.raw_table import RawTable, stored_span
from uniz_pipeline.logs.window import page_names
from uniz_pipeline.project.loading import Project
from uniz_pipeline.project.workspace import open_workspace
from uniz_pipeline.store.versions import Content
from uniz_pipeline.tables.files import find_files
from uniz_pipeline.tables.streams import naming

Say = Callable[[str], None]
Show = Callable[[Preview], None] | None


def is_inspected(project: Project, name: str) -> bool:
    """Whether the store has what Dagster's definitions show: a graph's order, a log's days."""
    if log := project.settings.logs.get(name):
        is_dated = any(source.dated for source in log.sources.values())
        return not is_dated or stored_span(project.warehouse, name) is not None
    graph = project.settings.graphs.get(name)
    return (
        not (graph and graph.has_ordered_pass)
        or noted_densities(project.warehouse, name).keys() == graph.edges.keys()
    )


def inspect(project: Project, name: str, warn: Say, show: Show = None) -> None:
    """Raise what would stop a run of the section, and pass on what would only warn.

    `show` gets the first rows of each input, before any finding about it.
    """
    if library := project.settings.libraries.get(name):  # parsing is the run's work
        find_files(project.root, library.patterns)
        return
    findings = _inspect_log if name in project.settings.logs else _inspect_graph
    for asset, finding in findings(project, name, warn, show):
        if finding.blocks:
            raise UniZError(f"{name}/{asset}: {finding.message}")
        if not finding.passed:
            warn(f"{name}/{asset}: {finding.message}")


def _read(files: InputFiles, work: Work) -> tuple[Content, list[Finding]]:
    # A file's name tells which input is meant, but all the queries of a database go by one name.
    has_query = any(location.query for location in files.locations)
    with naming(f"{work.section}/{files.name}") if has_query else nullcontext():
        return files.read(work, work.warehouse.section(work.section).get(files.name))


def _inspect_graph(
    project: Project, name: str, say: Say, show: Show
) -> Iterator[tuple[str, Finding]]:
    graph, densities = project.settings.graphs[name], {}
    with open_workspace(project, name, graph, graph.patterns, say) as work:
        for files in graph_inputs(graph):
            content, findings = _read(files, work)
            found, table = [(files.name, each) for each in findings], content.tables.__getitem__
            own = {key: e for key, e in graph.edges.items() if raw_name(key, e) == files.name}
            for edge_type, edges in own.items():
                segment = build_segment(edge_type, edges, table)
                densities[edge_type] = segment.density
                found.append((f"segment_{edge_type}", check_not_empty(segment)))
                if show:
                    rows = raw_rows(edge_type, edges, table)
                    show(edge_preview(f"{name}/{edge_type}", edges, rows, segment))
            if show and not own and "rows" in content.tables:
                for preview in value_previews(f"{name}/{files.name}", table("rows")):
                    show(preview)
            yield from found
    note_densities(project.warehouse, name, densities)


def _inspect_log(
    project: Project, name: str, say: Say, show: Show
) -> Iterator[tuple[str, Finding]]:
    """The parsed files are kept, so that a run need not read them again. No day is stored."""
    log, warehouse = project.settings.logs[name], project.warehouse
    about_pages = [catalogue_input(log.catalogue)] if log.catalogue else []
    for files in about_pages + ([page_names(log.page_names)] if log.page_names else []):
        with open_workspace(project, name, log, log.patterns, say) as work:
            content, findings = _read(files, work)
        if show:
            show(page_preview(f"{name}/{files.name}", log, content.tables))
        yield from ((files.name, finding) for finding in findings)
    for kind, source in log.sources.items():
        asset = f"raw_{kind}"
        with (
            warehouse.lock(f"{name}_{asset}"),
            open_workspace(project, name, log, source.patterns, say) as work,
        ):
            _, findings = RawTable(work, kind, warehouse.section(name).get(asset)).update(dry=True)
            if show:
                parsed = RawTable(work, kind, warehouse.section(name).get(asset)).parse()
                show(log_preview(f"{name}/{asset}", log, parsed.values()))
        yield from ((asset, finding) for finding in findings)
