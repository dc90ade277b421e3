import re
from pathlib import Path

import pytest
import yaml
from projects import uniz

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


def test_the_python_examples_run(tmp_path, monkeypatch):
    uniz("demo", tmp_path / "demo")
    monkeypatch.chdir(tmp_path)
    for block in blocks(ROOT / "docs/python.md", "python"):
        exec(block, {})
    assert (tmp_path / "vectors.parquet").exists()
