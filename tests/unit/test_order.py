import pytest

from uniz_pipeline.errors import ProjectError
from uniz_pipeline.topics.order import SegmentTraits, incorporation_order


def link(types, **rest):
    return SegmentTraits(frozenset(types), **rest)


DBLP = {  # the densities of the paper's footnote 11
    "ud": link("ud", density=0.000091),
    "vd": link("vd", density=0.05),
    "dt": link("dt", density=0.008, text=True),
}


def names(links, given=()):
    return [place.name for place in incorporation_order(links, given)]


def test_text_first_then_denser_first():
    order = incorporation_order(DBLP)
    assert [(p.name, p.priors) for p in order] == [
        ("dt", ()),
        ("vd", ("dt",)),
        ("ud", ("dt", "vd")),
    ]


def test_a_dense_segment_waits_until_it_is_joined():
    links = {
        "ab": link("ab", text=True),
        "cd": link("cd", density=0.9),
        "bc": link("bc", density=0.1),
    }
    order = incorporation_order(links)
    assert [(p.name, p.priors) for p in order] == [("ab", ()), ("bc", ("ab",)), ("cd", ("bc",))]


def test_given_order_and_named_priors_win():
    assert names(DBLP, ["ud", "dt", "vd"]) == ["ud", "dt", "vd"]
    assert names(DBLP | {"dt": link("dt", text=True, priors=("ud",))}) == ["vd", "ud", "dt"]


def test_a_method_without_priors_comes_first():
    assert names(DBLP | {"ud": link("ud", leads=True)})[0] == "ud"


@pytest.mark.parametrize(
    ("links", "given", "message"),
    [
        ({"a": link("xy"), "b": link("zw")}, (), "share no entity type"),
        ({"a": link("xy", priors=("b",)), "b": link("xz", priors=("a",))}, (), "circle"),
        ({"a": link("xy", leads=True), "b": link("xz", leads=True)}, (), "only the first"),
        ({"aa": link("xy"), "b": link("xz", priors=("a",))}, (), "Did you mean `aa`"),
        ({"a": link("xy"), "b": link("yz"), "c": link("zw")}, "acb", "cannot come next"),
        (DBLP, ["dt", "vd"], "each edge type once"),
    ],
)
def test_what_cannot_share_topics_is_refused(links, given, message):
    with pytest.raises(ProjectError, match=message):
        incorporation_order(links, given)
