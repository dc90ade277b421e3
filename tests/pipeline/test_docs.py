"""The manual's examples are run."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from fastapi.testclient import TestClient
from projects import uniz

from uniz_pipeline.cli import app
from uniz_pipeline.project.loading import ProjectSettings
from uniz_pipeline.web.app import create_app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(start):
    lines = (line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True) for line in lines if line.startswith(start)]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    return folder, uniz("-C", folder, "demo").stdout


@pytest.mark.parametrize(
    "text", [block for page in PAGES for block in blocks(page, "yaml")], ids=len
)
def test_project_files_are_valid(text):
    assert ProjectSettings.model_validate(yaml.safe_load(text)).sections


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in anchors, (page.name, path, anchor)


def test_every_command_and_setting_is_in_its_reference():
    listed = (ROOT / "docs/commands.md").read_text()
    assert [name for name in app.commands if f"| `{name}" not in listed] == []
    manual, schema = (
        "".join(page.read_text() for page in PAGES),
        ProjectSettings.model_json_schema(),
    )
    keys = {key for part in (schema, *schema["$defs"].values()) for key in part["properties"]}
    assert [key for key in keys if not re.search(rf"[`{{ ]{key}[`:,}}]", manual)] == []


def test_the_demo_shows_planted_topics_and_its_next_steps_work(demo):
    _, output = demo
    nearest = output.split("Venues nearest to a word")[1].splitlines()[2:5]
    assert "generated" in output
    assert all("Sky" in line for line in nearest)
    for line in output.split("Try next:")[1].strip().splitlines():
        if line.split()[-1] not in ("serve", "dev"):
            assert uniz(*shlex.split(line)[1:]).stdout.strip()


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples(demo, page, monkeypatch):
    monkeypatch.chdir(demo[0])
    for block in blocks(page, "python"):
        names = {}
        exec(block, names)
        assert len(names) > 1


def test_shell_examples_on_the_demo(demo):
    on_demo = [words for words in commands("uniz -C demo") if words[3] not in ("serve", "dev")]
    assert len(on_demo) > 3
    for words in on_demo:
        done = subprocess.run(
            [sys.executable, "-m", "uniz_pipeline", *words[1:]], cwd=demo[0], capture_output=True
        )
        assert (done.returncode, bool(done.stdout)) == (0, True), (words, done.stderr)
    client = TestClient(create_app(demo[0] / "demo"), "http://127.0.0.1")
    for _, address in commands("curl "):
        assert client.get(address).json()["items"]


def test_other_shell_examples_parse():
    for words in commands("uniz "):
        arguments = words[3:] if words[1] == "-C" else words[1:]
        assert app.commands[arguments[0]].make_context(arguments[0], arguments[1:])
