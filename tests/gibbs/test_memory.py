"""The estimate of memory against what a fit allocates, and the refusal."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from uniz_pipeline import machine
from uniz_pipeline.errors import UniZError
from uniz_pipeline.topics.factorise import fit_nmf, fit_plsa
from uniz_pipeline.topics.gibbs import fit_segment
from uniz_pipeline.topics.memory import training_bytes

FITS = {"gibbs": fit_segment, "plsa": fit_plsa, "nmf": fit_nmf}


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_what_cannot_fit_is_refused_before_it_is_allocated(fit, monkeypatch):
    monkeypatch.setattr(machine, "memory", lambda: 8 * 10**9)
    with pytest.raises(UniZError, match=r"60,000 topics .* about [\d.]+ PB .* has 8 GB. Lower"):
        fit([0], [0], 60_000, shape=(2 * 10**9, 10))


@pytest.mark.parametrize("method", FITS)
@pytest.mark.parametrize(
    ("edges", "shape", "topics"), [(400_000, (900, 900), 4), (200_000, (20_000, 9000), 37)]
)
def test_the_estimate_is_near_the_peak(method, edges, shape, topics):
    ends = [np.random.default_rng(rows).integers(rows, size=edges) for rows in shape]
    FITS[method](*(side[:9] for side in ends), topics, iterations=2)  # compiles
    tracemalloc.start()
    try:
        FITS[method](*ends, topics, iterations=2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # tracemalloc counts the result's pages before they are written to.
    assert 0.7 < training_bytes(edges, edges, *shape, topics, method=method) / peak < 1.4


def test_the_estimate_needs_no_numba():
    code = "import sys, uniz_pipeline.topics.memory; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
