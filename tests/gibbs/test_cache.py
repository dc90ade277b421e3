"""A kernel is compiled once, and again if the vectors that it is made of change."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import uniz_pipeline

# Only the kernel is compiled, and for the types of an empty call.
COMPILES = """
import numpy as np
from uniz_pipeline.topics.gibbs.kernel import Scratch, State, sample_block
table, rows, row = np.zeros((1, 4), "f4"), np.zeros(1, "u4"), np.zeros(1, "f4")
state = State(
    rows, rows, row, np.zeros(1, "u2"), table, table, np.zeros(1),
    *np.ones(3, "f4"), 4, 1, False, (0,) * 4, (0,),
)
scratch = Scratch(table, table, table, row, rows)
sample_block(state, None, None, np.zeros(4), scratch, 0, 0, np.uint64(0), 0)
print(len(sample_block.stats.cache_misses))
"""


def test_only_a_change_to_the_vectors_compiles_the_kernel_again(tmp_path):
    package = tmp_path / "uniz_pipeline"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(uniz_pipeline.__file__).parent, package, ignore=ignored)

    def compiles():
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        command = [sys.executable, "-c", COMPILES]
        return int(subprocess.check_output(command, cwd=tmp_path, env=environment))

    assert [compiles(), compiles()] == [1, 0]
    with (package / "topics" / "gibbs" / "vectors.py").open("a") as file:
        file.write("# A new release.\n")
    assert compiles() == 1
