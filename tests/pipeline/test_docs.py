"""The manual's examples run, and what it names is what the code has."""

import re
import shlex
from fnmatch import fnmatch
from pathlib import Path
from pkgutil import resolve_name

import dagster as dg
import polars as pl
import projects
import pytest
import yaml
from fastapi.testclient import TestClient
from instances import QUIET
from servers import execute

from uniz_pipeline import open_project
from uniz_pipeline.assets import checks, graph_assets
from uniz_pipeline.assets.project_assets import section_assets, section_definitions
from uniz_pipeline.cli import app
from uniz_pipeline.project.graph_settings import Edges, Graph
from uniz_pipeline.project.library_settings import Library
from uniz_pipeline.project.loading import ProjectSettings, load_project
from uniz_pipeline.project.log_settings import LogSettings, Robots
from uniz_pipeline.resources.run_options import RunOptions
from uniz_pipeline.web.app import create_app

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "uniz_pipeline"
FILES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
PAGES = {name: path.read_text("utf-8") for name, path in FILES.items()}
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
# Between them, these sections have every asset. Definitions open none of their files.
EVERY_ASSET = """
graphs:
  graph:
    schedule: "0 3 * * *"
    bibliography: {file: a, format: dblp}
    entities: {paper: {names: a, labels: a}}
    edges: {liked: {from: user, to: paper, file: a}}
  outside: {matrix: {paper: a}, edges: {liked: {from: user, to: paper, file: a}}}
logs:
  log:
    events: {files: a, format: ubi}
    clicks: {files: a, columns: {query: 1, page: 2}}
    page_names: a
    catalogue: {file: a, id: a, name: b}
libraries:
  library: {documents: a}
"""


def blocks(language, pages=PAGES):
    found = (block for page in pages for block in FENCE.findall(PAGES[page]))
    return [text for kind, text in found if kind == language]


def code(text):
    """Return what stands between backticks, outside of blocks."""
    return re.findall(r"`([^`]+)`", FENCE.sub("", text))


def rows(page, heading=None):
    """Return the cells of the tables on a page, or under one of its headings."""
    text = PAGES[page]
    if heading:
        text = re.search(rf"^#+ {heading}\n(.*?)(?=^#|\Z)", text, re.DOTALL | re.MULTILINE)[1]
    lines = re.findall(r"^\| (.*)\|$(?!\n\|-)", text, re.MULTILINE)
    assert lines, (page, heading)
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)] for line in lines]


def listed(page, heading, column=0):
    return {name for row in rows(page, heading) for name in code(row[column])}


def shell_lines(program):
    lines = (line for block in blocks("sh") for line in block.splitlines())
    found = [words for line in lines if (words := shlex.split(line, comments=True))]
    return [words[1:] for words in found if Path(words[0]).name == program]


def options(command):
    return {name for parameter in command.params for name in parameter.opts if name[0] == "-"}


def options_in(text):
    return set(re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", text))


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The folder that holds the built demo, and what `uniz demo` printed."""
    folder = tmp_path_factory.mktemp("manual")
    return folder, projects.command(folder, "demo", until=None)


@pytest.fixture
def beside_demo(demo, monkeypatch):
    """Work where the examples do. A YAML block that starts with a path is written to it."""
    monkeypatch.chdir(demo[0])
    for text in blocks("yaml"):
        if named := re.match(r"# (\S+\.yaml)\n", text):
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(text)


@pytest.fixture(scope="module")
def every_asset(tmp_path_factory):
    root = tmp_path_factory.mktemp("assets")
    (root / "uniz.yaml").write_text(EVERY_ASSET)
    project = load_project(root)
    return {name: section_assets(project, name) for name in project.names()}


def test_links_lead_somewhere_and_the_readme_leads_to_every_page():
    reached = set()
    for page in [*FILES.values(), ROOT / "CHANGELOG.md"]:
        for link in re.findall(r"\]\((?!https?:)(.*?)\)", page.read_text("utf-8")):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), (page.name, link)
            reached |= {target.name} if page.name == "README.md" else set()
            if anchor:
                text = FENCE.sub("", target.read_text("utf-8")).lower()
                headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in anchors, (page.name, link)
    assert PAGES.keys() - reached == {"README.md"}


def test_the_files_and_make_targets_that_are_named_exist():
    manual = "".join(PAGES.values())
    paths = set(re.findall(r"(?<![\w/*.])\w[\w/]*\.py\b", manual))
    paths |= {name for name in code(PAGES["architecture.md"]) if re.fullmatch(r"[\w/]*/\w*", name)}
    assert [p for p in paths if not ((ROOT / p).exists() or (PACKAGE / p).exists())] == []
    parts = {path.name for path in PACKAGE.iterdir() if not path.match("__*")} - {"py.typed"}
    assert {name.rstrip("/") for name in listed("architecture.md", "Layout")} == parts
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"(?:^|`)make (\w+)[\s`]", manual, re.MULTILINE)) <= set(targets)


def test_the_python_names_that_are_named_exist():
    for name in re.findall(r"\buniz_pipeline(?:\.\w+)+", "".join(PAGES.values())):
        resolve_name(name)
    source = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
    defined = set(re.findall(r"^ *(?:def |class )?(\w+)(?:[(:]| =)", source, re.MULTILINE))
    names = [name for name in code(PAGES["architecture.md"]) if name.isidentifier()]
    assert set(names) - defined == {"mcl", "chromium"}


def test_the_commands_and_their_options_are_those_of_the_reference():
    usages = [code(row[0])[0] for row in rows("commands.md") if re.match("`[a-z]", row[0])]
    documented = {usage.split()[0]: options_in(usage) for usage in usages}
    assert documented == {name: options(each) - {"--json"} for name, each in app.commands.items()}


def test_command_lines_are_valid():
    for words in shell_lines("uniz"):
        name, *arguments = words[2:] if words[0] == "-C" else words
        app.commands[name].make_context(name, arguments)
    for text in code("".join(PAGES.values())):
        if found := re.match(r"uniz ([a-z]+)", text):
            assert options_in(text) <= options(app.commands[found[1]]), text


@pytest.mark.parametrize(
    ("page", "heading", "model"),
    [
        ("settings.md", "uniz.yaml", ProjectSettings),
        ("settings.md", "A graph", Graph),
        ("settings.md", "An edge type", Edges),
        ("settings.md", "A log", LogSettings),
        ("settings.md", "A library", Library),
        ("dagster.md", "The Launchpad", RunOptions),
    ],
)
def test_settings_exist_and_have_the_defaults_that_are_given(page, heading, model):
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    table = rows(page, heading) + (rows("logs.md", "Robots")[3:] if model is LogSettings else [])
    fields |= Robots.model_fields if model is LogSettings else {}
    for keys, default, _ in table:
        assert set(code(keys)) <= fields.keys()
        real = fields[code(keys)[0]].default
        if type(real) in (bool, int, float) and len(code(keys)) == 1:
            assert yaml.safe_load(default) == real, keys


def test_every_setting_is_in_the_manual():
    schema = ProjectSettings.model_json_schema()
    keys = {key for part in (schema, *schema["$defs"].values()) for key in part["properties"]}
    named = re.findall(r"\w+", " ".join([*code("".join(PAGES.values())), *blocks("yaml")]))
    assert keys - set(named) == set()
    assert RunOptions.model_fields.keys() == listed("dagster.md", "The Launchpad")


@pytest.mark.parametrize("text", blocks("yaml"), ids=len)
def test_yaml_examples_load(text, every_asset):
    given = yaml.safe_load(text)
    if "resources" in given:
        job = section_definitions(every_asset["outside"]).resolve_job_def("outside_job")
        dg.validate_run_config(job, given)
    elif "attributes" in given:
        resolve_name(given["type"]).model_validate(given["attributes"])
    else:
        ProjectSettings.model_validate(given)


@pytest.mark.parametrize("kind", ["graph", "log", "library"])
def test_the_assets_are_those_of_the_reference(every_asset, kind):
    patterns = {name.replace("EDGE", "*") for name in listed("dagster.md", f"A {kind}")}
    stored = set(every_asset[kind].stored_specs) - {"experiment_tables"}
    if kind == "graph":
        stored |= {*every_asset["outside"].stored_specs, "topic_count"}  # of an ordered pass
    assert [name for name in stored if not any(fnmatch(name, each) for each in patterns)] == []
    assert [each for each in patterns if not any(fnmatch(name, each) for name in stored)] == []
    tables = {of: code(names) for of, names in rows("dagster.md", "Published tables")}
    published = {table for names in every_asset[kind].published.values() for table in names}
    assert published == {*tables["Any"], *tables.get(f"A {kind}", ())}


def test_the_jobs_sensors_and_checks_are_those_of_the_reference(every_asset):
    defs = section_definitions(every_asset["log"])
    names = {
        each.name.replace("log", "NAME") for each in [*defs.jobs, *defs.schedules, *defs.sensors]
    }
    assert names == listed("dagster.md", "Jobs, schedules and sensors")
    assert set(re.findall(r"`(NAME_\w+)`", "".join(PAGES.values()))) == {*names, "NAME_experiments"}
    stops = {code(name)[0]: bool(when) for name, _, when in rows("dagster.md", "Checks")}
    assert stops == dict.fromkeys(checks.BLOCKING, True) | dict.fromkeys(checks.WARNING, False)


def test_the_tables_and_columns_are_those_of_the_reference(demo):
    values = {"measured", "published", "given", "usual", "learnt"}
    query = "SELECT table_name, list(column_name) FROM information_schema.columns GROUP BY 1"
    real = dict(row.values() for row in open_project(demo[0] / "demo").sql(query))
    documented = set()
    for names, about in rows("warehouse.md"):
        documented |= {name.replace("EDGE", "*") for name in code(names)}
        if about.startswith(("`", "The top", "What")):
            columns = {column for name in code(names) for column in real.get(name, ())}
            words = {word for word in code(about) if word.isidentifier()}
            assert columns <= words, names
            assert (
                words - columns <= {*values, "events", "clicks", "users", "repeated"} or not columns
            ), names
    assert [name for name in real if not any(fnmatch(name, each) for each in documented)] == []
    # The demo has no click log, no bibliography and no experiments.
    source = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
    absent = [each for each in documented if not any(fnmatch(name, each) for name in real)]
    assert [name for name in absent if f'"{name}"' not in source] == []


def test_the_api_is_that_of_the_reference(demo):
    client = TestClient(create_app(demo[0] / "demo"), "http://127.0.0.1")
    real = {
        path.removeprefix("/api/{name}/"): {each["name"] for each in about["get"]["parameters"]}
        for path, about in client.get("/openapi.json").json()["paths"].items()
        if "{name}" in path
    }
    assert listed("web.md", "API") == real.keys()
    for names, parameters in rows("web.md", "API"):
        known = set().union(*(real[name] for name in code(names)))
        assert known - {"name", "version", "k", "offset"} <= set(code(parameters)), names
        assert set(code(parameters)) <= known | real.keys(), names
    (address,) = next(line for line in shell_lines("curl") if len(line) == 1)
    assert client.get(address).json()["items"]


def test_the_demo_shows_planted_topics(demo):
    _, output = demo
    nearest = output.split("Venues nearest to a word")[1].splitlines()[2:5]
    assert "generated" in output
    assert ["Sky" in line for line in nearest] == [True] * 3


def test_shell_examples_and_the_demo_s_next_steps_have_answers(demo):
    folder, output = demo
    next_steps = [shlex.split(line)[1:] for line in output.split("Try next:\n")[1].splitlines()]
    examples = [words for words in shell_lines("uniz") if words[:2] == ["-C", "demo"]]
    assert min(len(next_steps), len(examples)) > 3
    for _, _, *words in [*next_steps, *examples]:
        if words[0] not in ("serve", "dev"):
            assert projects.answer(folder / "demo", *words), words


@pytest.mark.usefixtures("beside_demo")
@pytest.mark.parametrize(
    "text", blocks("python", sorted(PAGES.keys() - {"architecture.md"})), ids=len
)
def test_python_examples_run(text, request, monkeypatch):
    if "SITE_DB" in text:
        monkeypatch.setenv("SITE_DB", request.getfixturevalue("postgres"))
    exec(text, names := {})
    if defs := names.get("defs"):
        dg.Definitions.validate_loadable(defs)
    for asset in (each for each in names.values() if isinstance(each, dg.AssetsDefinition)):
        job = defs.resolve_job_def(f"{asset.get_asset_spec().tags['uniz/section']}_job")
        children = dg.AssetSelection.assets(asset).downstream(depth=2).materializable()
        keys = children.resolve(defs.resolve_asset_graph())
        assert job.execute_in_process(QUIET, asset_selection=list(keys)).success


@pytest.mark.usefixtures("beside_demo")
def test_the_lists_in_postgresql_are_replaced_together_or_not_at_all(postgres, monkeypatch):
    def push():
        job = names["defs"].resolve_job_def("site_job")
        keys = [dg.AssetKey("site_database")]
        return job.execute_in_process(QUIET, asset_selection=keys, raise_on_error=False).success

    def pushed(table):
        return sorted(execute(postgres, f"SELECT * FROM {table}"))

    monkeypatch.setenv("SITE_DB", postgres)
    (text,) = (text for text in blocks("python") if "SITE_DB" in text)
    exec(text, names := {})
    project = open_project("demo")
    assert push()
    execute(postgres, "UPDATE recommendations SET version = 'old'")
    before = pushed("recommendations")
    execute(postgres, "ALTER TABLE neighbours ADD CONSTRAINT never CHECK (false) NOT VALID")
    assert not push()
    assert pushed("recommendations") == before
    execute(postgres, "ALTER TABLE neighbours DROP CONSTRAINT never")
    assert push()
    for table in ("recommendations", "neighbours"):
        rows = project.sql(f"SELECT *, '{project.section('site').version}' FROM site.{table}")
        assert pushed(table) == sorted(tuple(row.values()) for row in rows) != []


@pytest.mark.usefixtures("beside_demo")
def test_the_asset_that_the_architecture_adds():
    section = section_assets(load_project("demo"), "science")
    (text,) = blocks("python", ["architecture.md"])
    exec(text, vars(graph_assets) | {"section": section, "pl": pl})
    added = section.assets[-1].key
    job = section_definitions(section).resolve_job_def("science_job")
    job.execute_in_process(QUIET, asset_selection=[added])
    assert len(open_project("demo").sql(f"FROM science.{added.path[-1]}")) == 30
    section_assets(load_project("demo"), "science").drop_leftovers(allow_shrink=False)
