import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder


def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    (wheel,) = WheelBuilder(str(Path(__file__).parents[2])).build(
        directory=str(tmp_path), versions=["standard"]
    )
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    script = "import uniz_pipeline.cli as cli; print(cli.__file__); cli.main()"
    output = subprocess.check_output(
        [sys.executable, "-c", script, "demo"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        text=True,
    )
    assert output.startswith(str(tmp_path / "site"))
    assert "generated" in output
    nearest = output.split("Venues nearest to a word")[1].splitlines()[2:5]
    assert all("Sky" in line for line in nearest)
