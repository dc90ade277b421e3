import math
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

from uniz_pipeline.graphs.evaluation.labels import accuracy, nmi

PAIRS = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=30)


def test_the_map_is_one_to_one():
    # Label a is the commonest in both topics, but only one of them may map to it.
    assert accuracy(list("aaaaab"), [0, 0, 0, 1, 1, 1]) == pytest.approx(400 / 6)


def test_nmi_divides_by_the_entropy_of_the_labels():
    assert nmi(list("aabb"), [0, 1, 2, 3]) == pytest.approx(100)
    assert nmi(list("abcd"), [0, 0, 1, 1]) == pytest.approx(50)


@given(PAIRS)
def test_both_agree_with_their_definitions(pairs):
    labels, topics = zip(*pairs, strict=True)
    best = max(sum(to[topic] == label for label, topic in pairs) for to in permutations(range(3)))
    assert math.isclose(accuracy(labels, topics), 100 * best / len(pairs))
    if len(set(labels)) > 1:
        expected = 100 * mutual_info_score(labels, topics) / mutual_info_score(labels, labels)
        assert nmi(labels, topics) == pytest.approx(expected, abs=1e-6)
