"""Every kernel on other processors than this one."""

import os
import platform
import subprocess
import sys

import pytest

TESTS = [
    "tests/gibbs/test_exact.py::test_default_call_on_a_tiny_graph_averages_to_the_posterior_mean",
    "tests/unit/test_joint_kernels.py::test_a_sweep_follows_the_reference",
    "tests/ranking/test_steps.py::test_a_step_keeps_the_largest_of_the_product_in_both_forms",
    f"{__file__}::test_planted_groups_are_found",
]
PROCESSORS = {
    "AVX2": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"},
    "generic": {"NUMBA_CPU_NAME": "generic"},
}


def test_planted_groups_are_found():
    import numpy as np
    from scipy import sparse

    from uniz_pipeline import fit_segment, markov_cluster

    # Vectors have 4 lanes for up to 4 topics, and otherwise 16.
    for model, topics in ("dual", 4), ("mixture", 40):
        readers, writers = np.nonzero(np.kron(np.eye(topics), np.ones((20, 10))))
        prior = 100 * np.eye(topics).repeat(10, axis=0)
        fit = fit_segment(readers, writers, topics, writer_prior=prior, model=model, iterations=20)
        assert np.mean(fit.reader_counts.argmax(axis=1) == np.arange(20 * topics) // 20) > 0.95

    ring = np.kron(np.eye(30), np.ones((20, 20))) + 0.1 * np.eye(600, k=20)
    for inflation in (1.4, 3):
        labels = markov_cluster(sparse.csr_array(ring), inflation).reshape(30, 20)
        assert (len(set(labels[:, 0])), np.ptp(labels, axis=1).max()) == (30, 0)


@pytest.mark.parametrize("processor", ["generic", pytest.param("AVX2", marks=pytest.mark.slow)])
def test_kernels_are_right_and_compile_once(processor, tmp_path, pytestconfig):
    if processor == "AVX2" and platform.machine() != "x86_64":
        pytest.skip("needs x86-64")
    numba = PROCESSORS[processor] | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    numba["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # these and the conftests are slow to import
    options = ["-q", "-s", "--noconftest", "-p", "no:cacheprovider"]
    command = [sys.executable, "-m", "pytest", *options, *TESTS]
    saved = []
    for _ in range(2):
        done = subprocess.run(
            command, cwd=pytestconfig.rootpath, env=os.environ | numba, capture_output=True
        )
        assert done.returncode == 0, done.stdout[-3000:]
        assert b"Cannot cache" not in done.stdout
        saved.append(b"data saved" in done.stdout)
    assert saved == [True, False]
