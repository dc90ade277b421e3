"""The files of `mcl --abc`: an edge on each line in, a cluster on each line out."""

import codecs
import math
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import numpy as np

from uniz_pipeline.clustering.budget import WHOLE_EDGE, Budget
from uniz_pipeline.clustering.flow import Counts, Edges, Names
from uniz_pipeline.clustering.markov import Clustering, check_settings, cluster_edges
from uniz_pipeline.clustering.native import call
from uniz_pipeline.errors import InputError, UniZError
from uniz_pipeline.store.access import Access
from uniz_pipeline.store.atomic import replacing

PROGRAM = 120_000_000  # bytes of a budget that are for Python and its libraries
LINE = 16  # bytes for a line's edge, once it is read
END = b"\n" * 16  # which the parser may read into
PIECE = 1 << 22  # bytes that are read at a time


def cluster_file(
    source: Path, target: Path, inflation: float, threads: int | None, memory: int | None = None
) -> Clustering:
    """Write each cluster as a line of names with tabs between. `memory` is the whole process's."""
    check_settings(inflation, threads, memory)
    if target.is_dir():
        raise UniZError(f"{target} is a folder. Name a file for the clusters.")
    budget = Budget.of(memory, PROGRAM)
    names, edges = read_edges(source, budget)
    if target.exists() and target.samefile(source):
        raise UniZError(f"The clusters would overwrite the edges in {source}. Name another file.")
    found = cluster_edges(edges, inflation, threads, budget._replace(held=PROGRAM + 3 * len(names)))
    try:
        access = Access.of([source], target.parent)
        with replacing(target, access=access) as partial, partial.open("wb") as file:
            _write(names.split(b"\n"), found.labels, file)
    except OSError as error:
        raise UniZError(f"Cannot write {target}: {error.strerror}.") from error
    return found


def _write(names: list[bytes], labels: Counts, file: BinaryIO) -> None:
    ordered = np.array(names, object)[np.argsort(labels, kind="stable")].tolist()
    ends = np.bincount(labels).cumsum().tolist()
    file.writelines(b"\t".join(ordered[begin:end]) + b"\n" for begin, end in pairwise([0, *ends]))


def read_edges(source: Path, budget: Budget) -> tuple[bytes, Edges]:
    """The names in order of appearance, each ended by a newline, and an edge for each line.

    A line with a tab is split at tabs, and any other at spaces. A missing weight is 1.
    Names stay bytes, so they are written back in whatever encoding they came in.
    """
    text = _read(source, budget)
    array = np.frombuffer(text, np.uint8)
    lines = call("text.count_lines", array)
    budget.require(2 * len(text) + LINE * lines, f"reading {source}")
    if budget.held + WHOLE_EDGE * lines > budget.total:  # so as to refuse before the slow part
        plain = np.count_nonzero(array[1:][array[:-1] == ord("\n")] > ord("#"))
        budget.require(WHOLE_EDGE * int(plain), f"the graph in {source}")
    a, b = np.empty((2, lines), np.uint32)
    # There is room for two new names on each line, but only the pages that are used take memory.
    starts, hashes = np.zeros(2 * lines + 1, np.int64), np.empty(2 * lines, np.uint32)
    names = Names(np.empty_like(array), starts, hashes, np.zeros(8 * lines + 1024, np.uint32))
    weights, counts = np.empty(lines), np.zeros(2, np.int64)
    found = call("text.parse", array, Edges(0, a, b, weights), names, counts)
    nodes, lone = counts.tolist()
    if lone and not nodes:
        raise InputError(f"No line of {source} has two names with a tab or a space between them.")
    for at in np.flatnonzero(weights[:found] < 0):
        weights[at] = _weight(text, int(-weights[at]), source)
    del text, array
    edges = Edges(nodes, a[:found], b[:found], weights[:found])
    return names.text[: starts[nodes]].tobytes(), edges


def _read(source: Path, budget: Budget) -> bytearray:
    try:
        with source.open("rb") as file:
            if b"\0" in file.peek(1024):
                raise InputError(f"{source} is compressed, UTF-16 or not text. Save it as UTF-8.")
            if file.peek(3).startswith(codecs.BOM_UTF8):
                file.read(3)
            size = source.stat().st_size
            budget.require(size, f"reading {source}")
            text = bytearray(size + len(END))
            size = file.readinto(memoryview(text)[:size])
            while piece := file.read(PIECE):  # a pipe has no size
                text[size:] = piece
                size += len(piece)
                budget.require(size, f"reading {source}")
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from error
    text[size:] = END
    return text


def _weight(text: bytearray, begin: int, source: Path) -> float:
    rest = text[begin : text.index(b"\n", begin)].rstrip(b"\r")
    field = rest.split(b"\t" if text[begin - 1 : begin] == b"\t" else None)[0]
    try:
        weight = float(field)
    except ValueError:
        weight = math.nan if field.strip() else 1
    if not 0 <= weight < math.inf:
        line = text.count(b"\n", 0, begin) + 1
        raise InputError(
            f"{source}, line {line}: the weight `{field.decode(errors='replace')}` must be a "
            "number that is not negative. Start a header with #, and put tabs between names "
            "that hold spaces."
        )
    return weight
