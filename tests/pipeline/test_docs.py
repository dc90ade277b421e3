import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from hatchling.builders.wheel import WheelBuilder

from uniz_pipeline.project.file import ProjectSettings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "text", [block for page in PAGES for block in blocks(page, "yaml")], ids=len
)
def test_project_files_are_valid(text):
    assert ProjectSettings.model_validate(yaml.safe_load(text)).sections


def test_links_lead_somewhere():
    links = [(p, link) for p in PAGES for link in re.findall(r"\]\(([\w./]+)[)#]", p.read_text())]
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_the_demo_runs_from_a_wheel_and_the_python_examples_on_it(tmp_path, monkeypatch):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    monkeypatch.chdir(tmp_path)
    script = "import uniz_pipeline.cli as cli; print(cli.__file__); cli.main()"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output(
        [sys.executable, "-c", script, "demo"], env=environment, text=True
    )
    assert output.startswith(str(tmp_path / "site"))
    assert "generated" in output
    nearest = output.split("Venues nearest to a word")[1].splitlines()[2:5]
    assert all("Sky" in line for line in nearest)

    for block in blocks(ROOT / "docs/python.md", "python"):
        exec(block, {})
    assert (tmp_path / "vectors.parquet").exists()
