import pytest

from uniz_pipeline.errors import UniZError
from uniz_pipeline.project.loading import load_project

GOOD = """\
graphs:
  g:
    topics: 4
    edges:
      dt: {from: paper, to: term, file: a.txt, text: true}
      vd: {from: venue, to: paper, file: b.txt, columns: [2, 1], priors: {dt: 0.1}}
"""


def load(tmp_path, text):
    (tmp_path / "uniz.yaml").write_text(text, encoding="utf-8")
    return load_project(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("topics:", "topcs:", ["line 3", "graphs.g.topcs", "`topics`"]),
        ("topics: 4", "topics: many", ["line 3", "graphs.g.topics", "integer"]),
        ("topics: 4", "topics: 0", ["line 3", "graphs.g.topics", "1"]),
        ("topics: 4", "seeded_topics: {a: [x]}", ["line 3", "seeded_topics", "by hand"]),
        ("topics: 4", "preset: papr", ["line 3", "preset", "'paper'"]),
        ("topics: 4", "schedule: nightly", ["line 3", "schedule", "cron"]),
        ("topics: 4", "entities: {papr: {names: n.txt}}", ["line 3", "papr", "`paper`"]),
        ("from: venue", "form: venue", ["line 6", "vd.form", "`from`"]),
        ("from: venue, ", "", ["line 6", "vd", "`from` is missing"]),
        ("file: b.txt, ", "", ["line 6", "vd", "`file` is missing"]),
        ("{dt: 0.1}", "{dtt: 0.1}", ["line 6", "priors.dtt", "`dt`"]),
        ("{dt: 0.1}", "{dt: -1}", ["line 6", "priors.dt", "0"]),
        ("{dt: 0.1}", "{dt: 0}", ["line 6", "priors", "topics of its own"]),
        ("[2, 1]", "[0, 1]", ["line 6", "columns", "counts from 1"]),
        ("[2, 1]", "[2, venue]", ["line 6", "columns", "both"]),
        (
            "to: paper, file: b.txt, columns: [2, 1], priors: {dt: 0.1}",
            "to: x, file: b",
            ["share no"],
        ),
        ("      vd:", "      dt:", ["line 6", "twice"]),
        ("    topics", "\ttopics", ["line 3", "tabs"]),
        ("a.txt", "*.txt", ["line 5", "quote"]),
        ("  g:", "  my graph:", ["line 2", "my_graph"]),
        ("  g:", "  main:", ["line 2", "Rename"]),
        ("topics: 4", "seed: 2026-13-01", ["line 3", "quotes"]),
        ("topics: 4", "seed: !!bool x", ["line 3", "bool"]),
        ("topics: 4", "seed: [{a: 1, a: 2}]", ["line 3", "twice"]),
        ("topics: 4", "seed: &a [*a]", ["line 3", "aliases"]),
        ("topics: 4", "seed: \x07", ["U+0007"]),
        (GOOD, "", ["line 1", "graphs"]),
    ],
)
def test_a_mistake_gets_its_line_key_and_fix(tmp_path, old, new, expected):
    with pytest.raises(UniZError) as error:
        load(tmp_path, GOOD.replace(old, new))
    assert [part for part in expected if part not in str(error.value)] == [], error.value


def test_weights_may_differ_by_side_and_edges_override_the_graph(tmp_path):
    text = GOOD.replace("{dt: 0.1}", "{dt: {writer: 3}}, alpha: 2").replace("topics: 4", "alpha: 5")
    graph = load(tmp_path, text).settings.graphs["g"]
    assert graph.segment_settings("vd").weights == {"dt": (0, 3)}
    assert [graph.segment_settings(name).recipe["alpha"] for name in ("dt", "vd")] == [5, 2]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("space", [" ", "\xa0"])
def test_a_file_as_notepad_saves_it(tmp_path, encoding, space):
    text = GOOD.replace("a.txt", "Zürich.txt")
    expected = load(tmp_path, text).settings
    saved = text.replace("\n", "\r\n").replace(" ", space)
    (tmp_path / "uniz.yaml").write_bytes(saved.encode(encoding))
    assert load_project(tmp_path).settings == expected


def test_aliases_and_merges(tmp_path):
    text = GOOD.replace("  g:", "  g: &g") + "  h: {<<: *g, topics: 8}\n"
    assert [graph.topics for graph in load(tmp_path, text).settings.graphs.values()] == [4, 8]
