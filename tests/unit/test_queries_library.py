import numpy as np
import pytest
import three_sections

from uniz_pipeline import open_project
from uniz_pipeline.errors import NotFound
from uniz_pipeline.libraries.search import bm25 as ranking
from uniz_pipeline.queries import related
from uniz_pipeline.queries.library_search import KINDS, RANKINGS

TEXT = "shortest paths method"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return open_project(three_sections.built(tmp_path_factory)).section("ml").library


@pytest.mark.parametrize("name", RANKINGS)
def test_a_filter_finds_matches_beyond_the_usual_depth(library, monkeypatch, name):
    last = library.search(TEXT, "paper", 1000, name)[-1]
    (paper,) = library.space.ask("FROM papers WHERE paper_id = $id", id=last["paper_id"])
    allowed = np.arange(library.indexes["paper"].size) == paper["position"]
    monkeypatch.setattr(ranking, "DEPTH", 2)
    assert library.search(TEXT, "paper", 1, name, allowed) == [last]
    assert library.search(TEXT, "paper", 1, name, np.zeros_like(allowed)) == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_longer_search_starts_as_a_shorter_one(library, kind):
    whole = library.search(TEXT, kind, 1000)
    for k in range(1, 4):
        found = library.search(TEXT, kind, k)
        assert found == whole[:k]
        found[0].clear()  # a caller's change must not reach the next caller


def test_related_pages_agree(library, monkeypatch):
    monkeypatch.setitem(library.space.info, "depth", 3)
    asked = library.search(TEXT)[0]["algorithm_id"]
    whole = related.related(library.space, asked, 1000)
    assert len(whole) > 7
    assert all(related.related(library.space, asked, k) == whole[:k] for k in (1, 3, 4, 7))
    with pytest.raises(NotFound):
        related.related(library.space, "no such work")
