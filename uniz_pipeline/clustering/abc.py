"""The files of `mcl --abc`: an edge on each line in, a cluster on each line out."""

import codecs
import math
from array import array
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from uniz_pipeline.clustering.markov import check_settings, markov_cluster
from uniz_pipeline.errors import InputError, UniZError
from uniz_pipeline.store.atomic import replacing


def cluster_file(source: Path, target: Path, inflation: float, threads: int | None) -> int:
    """Write each cluster as a line of names with tabs between, and return how many there are."""
    check_settings(inflation, threads)
    if target.is_dir():
        raise UniZError(f"{target} is a folder. Name a file for the clusters.")
    names, matrix = read_edges(source)
    if target.exists() and target.samefile(source):
        raise UniZError(f"The clusters would overwrite the edges in {source}. Name another file.")
    labels = markov_cluster(matrix, inflation, threads=threads)
    clusters: list[list[bytes]] = [[] for _ in range(labels.max(initial=-1) + 1)]
    for name, label in zip(names, labels.tolist(), strict=True):
        clusters[label].append(name)
    try:
        with replacing(target) as partial, partial.open("wb") as file:
            file.writelines(b"\t".join(cluster) + b"\n" for cluster in clusters)
    except OSError as error:
        raise UniZError(f"Cannot write {target}: {error.strerror}.") from error
    return len(clusters)


def read_edges(source: Path) -> tuple[list[bytes], Any]:
    """The names in order of appearance, and a matrix with each edge's largest weight.

    A line with a tab is split at tabs, and any other at spaces. A missing weight is 1.
    Names stay bytes, so they are written back in whatever encoding they came in.
    """
    numbers: dict[bytes, int] = {}
    ends, weights = array("q"), array("d")
    lone = False
    try:
        with source.open("rb") as file:
            if b"\0" in file.peek(1024):
                raise InputError(f"{source} is compressed, UTF-16 or not text. Save it as UTF-8.")
            if file.peek(3).startswith(codecs.BOM_UTF8):
                file.read(3)
            for number, line in enumerate(file, 1):
                if line.lstrip()[:1] in b"#":  # a comment, or blank
                    continue
                fields = line.rstrip(b"\r\n").split(b"\t" if b"\t" in line else None)
                if len(fields) < 2 or not fields[0] or not fields[1]:
                    lone = True
                    continue
                weights.append(_weight(fields[2], source, number) if len(fields) > 2 else 1)
                ends.append(numbers.setdefault(fields[0], len(numbers)))
                ends.append(numbers.setdefault(fields[1], len(numbers)))
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from error
    if lone and not numbers:
        raise InputError(f"No line of {source} has two names with a tab or a space between them.")
    return list(numbers), _heaviest(np.asarray(ends), np.asarray(weights), len(numbers))


def _weight(field: bytes, source: Path, line: int) -> float:
    try:
        weight = float(field)
    except ValueError:
        weight = math.nan if field.strip() else 1
    if not 0 <= weight < math.inf:
        raise InputError(
            f"{source}, line {line}: the weight `{field.decode(errors='replace')}` must be a "
            "number that is not negative. Start a header with #, and put tabs between names "
            "that hold spaces."
        )
    return weight


def _heaviest(ends: Any, weights: Any, nodes: int) -> Any:
    pairs, which = np.unique(ends[::2] * nodes + ends[1::2], return_inverse=True)
    largest = np.zeros(len(pairs))
    np.maximum.at(largest, which, weights)
    return sparse.coo_array((largest, np.divmod(pairs, max(nodes, 1))), shape=(nodes, nodes))
