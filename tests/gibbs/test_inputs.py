"""Bad input is refused in words; unusual input is taken."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from uniz_pipeline.errors import UniZError
from uniz_pipeline.topics.factorise import fit_nmf, fit_plsa
from uniz_pipeline.topics.gibbs import fit_segment

GOOD = {"readers": [0, 1, 1], "writers": [2, 0, 1], "topics": 2}
each_fit = pytest.mark.parametrize("fit", [fit_segment, fit_plsa, fit_nmf])


@each_fit
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"readers": [0, 1]}, "one length"),
        ({"readers": [], "writers": []}, "no edges"),
        ({"readers": [0, -1, 1]}, "readers .* not -1"),
        ({"writers": [0, 2**40, 1]}, "writers must be indices"),
        ({"writers": [0, 2**70, 1]}, "writers must be a dense array"),
        ({"writers": [0, 1.5, 1]}, "integer"),
        ({"writers": [0, np.nan, 1]}, "integer"),
        ({"writers": ["a", "b", "c"]}, "numbers"),
        ({"writers": [[0], [1], [2]]}, "one dimension"),
        ({"writers": [0, [1, 2], 1]}, "array of numbers"),
        ({"weights": [1, 1]}, "each of 3 edges"),
        ({"weights": [1, -1, 1]}, "weights must hold"),
        ({"weights": [1, np.nan, 1]}, "NaN"),
        ({"weights": [1, np.inf, 1]}, "weights must hold"),
        ({"weights": [0, 0, 0]}, "every weight is 0"),
        ({"shape": (2, 2)}, "writer 2, but shape gives only 2"),
        ({"shape": (2.5, 3)}, "shape must be a whole number"),
        ({"shape": 3}, "pair"),
        ({"topics": 0}, "topics"),
        ({"topics": 2.0}, "topics"),
        ({"topics": 70_000}, "topics"),
        ({"iterations": 0}, "iterations"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_edges_are_refused(fit, change, message):
    with pytest.raises(UniZError, match=message):
        fit(**GOOD | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"alpha": 0}, "alpha"),
        ({"beta": np.nan}, "beta"),
        ({"threads": 0}, "threads"),
        ({"in_flight": 0}, "in_flight"),
        ({"average": -1}, "average"),
        ({"model": "lda"}, "'dual' or 'mixture'"),
        ({"mixture_weights": (1, -1)}, "mixture_weights"),
        ({"mixture_weights": 1}, "pair"),
        ({"reader_prior": np.ones((2, 3))}, r"shape \(entities, 2\)"),
        ({"reader_prior": np.ones(2)}, r"shape \(entities, 2\)"),
        ({"reader_prior": csr_array(np.ones((2, 2)))}, "dense"),
        ({"reader_prior": -np.ones((2, 2))}, "reader_prior must hold"),
        ({"writer_prior": np.full((3, 2), np.nan)}, "NaN"),
        ({"writer_prior": np.ones((2, 2))}, "writer_prior gives only 2"),
        ({"writer_prior": np.ones((3, 2)), "shape": (2, 4)}, "3 rows, but shape gives 4"),
    ],
)
def test_bad_settings_are_refused(change, message):
    with pytest.raises(UniZError, match=message):
        fit_segment(**GOOD | change)


@each_fit
@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", ">i4", "u8"])
def test_any_integer_array_is_as_good_as_a_list(fit, dtype):
    readers, writers = np.array([GOOD["readers"], GOOD["writers"]], dtype, order="F")
    readers.flags.writeable = False
    assert np.array_equal(fit(readers, writers, 2).writer_counts, fit(**GOOD).writer_counts)


@each_fit
def test_an_edge_of_no_weight_keeps_its_rows(fit):
    result = fit(**GOOD, weights=[0, 1, 2])
    assert result.writer_counts.sum(axis=1) == pytest.approx([1, 2, 0])


def test_priors_give_the_shape_and_are_left_alone():
    prior = np.ones((5, 2), np.float32)
    result = fit_segment(**GOOD, writer_prior=prior, reader_prior=[[0, 1], [1, 0]])
    assert result.writer_counts.sum(axis=1).tolist() == [1, 1, 1, 0, 0]
    assert (prior == 1).all()
