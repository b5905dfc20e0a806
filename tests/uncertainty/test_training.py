import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from pinneapple_check.uncertainty import TrainingBox, TrainingGaussian, TrainingSamples


def named(points):
    return {f"x{i}": column for i, column in enumerate(np.transpose(points))}


def test_excess_is_a_share_of_the_range_on_its_own_scale():
    box = TrainingBox({"a": (10, 20), "Re": (1e2, 1e6)}, log={"Re"})
    queries = {"a": [10, 25, 15, 15, np.nan], "Re": [1e6, 1e3, 10, -1, 1e3]}
    assert box.excess(queries) == pytest.approx([0, 0.5, 0.25, np.inf, np.inf])


def test_an_end_rounded_to_single_precision_is_inside():
    assert TrainingBox({"a": (0.01, 0.1)}).excess({"a": np.float32([0.01, 0.1])}).tolist() == [0, 0]


@pytest.mark.parametrize("draw", ["random", "standard_normal"])
def test_the_box_around_samples_holds_further_draws_but_no_outlier(draw):
    values = getattr(np.random.default_rng(0), draw)(10_500)
    box = TrainingBox.around({"a": values[:500]})
    assert not box.excess({"a": values}).any()
    assert box.excess({"a": values.max() + np.ptp(values) / 2}) > 0


@pytest.mark.parametrize("inputs", [1, 2, 5, 20])
@pytest.mark.parametrize("draw", ["random", "standard_normal"])
def test_queries_like_the_samples_are_rarely_in_a_gap(inputs, draw):
    points = getattr(np.random.default_rng(inputs), draw)((3000, inputs))
    assert TrainingSamples(named(points[:1000])).gaps(named(points[1000:])).in_gap.mean() < 0.01


@pytest.mark.parametrize("inputs", [2, 12])
def test_the_rough_search_gives_the_verdicts_and_worst_row_of_brute_force(inputs):
    random = np.random.default_rng(1)
    samples, queries = random.random((800, inputs)), random.normal(0.5, 0.6, (500, inputs))
    scaled = samples / samples.std(axis=0)
    spacing = np.median(np.sort(cdist(scaled, scaled), axis=1)[:, 1])
    exact = cdist(queries / samples.std(axis=0), scaled).min(axis=1) / spacing
    gaps = TrainingSamples(named(samples)).gaps(named(queries))
    assert gaps.worst == exact.argmax()
    assert gaps.distance.max() == pytest.approx(exact.max())
    assert gaps.in_gap.tolist() == (exact > gaps.limit).tolist()
    quick = TrainingSamples(named(samples)).gaps(named(queries), exact_worst=False)
    assert quick.in_gap.tolist() == gaps.in_gap.tolist()
    assert 0 < gaps.in_gap.sum() < 500


def test_a_step_across_a_correlation_is_a_gap_among_many_free_inputs():
    random = np.random.default_rng(2)
    points = random.random((2000, 10))
    points[:, 1] = points[:, 0] + 0.01 * random.normal(size=2000)
    queries = np.full((2, 10), 0.5)
    queries[1, :2] = 0.3, 0.7
    assert TrainingSamples(named(points)).gaps(named(queries)).in_gap.tolist() == [False, True]


def test_thin_tails_do_not_excuse_a_hole_in_the_dense_middle():
    points = np.random.default_rng(3).normal(size=(4000, 2))
    samples = TrainingSamples(named(points[np.hypot(*points.T) > 0.45]))
    assert samples.gaps(named([[0, 0], [3, 0]])).in_gap.tolist() == [True, False]


def test_repeats_and_constant_inputs_leave_the_spacing_alone():
    x = np.linspace(0, 1, 51)
    samples = TrainingSamples({"x": np.repeat(x, 3), "g": 9.81})
    gaps = samples.gaps({"x": [0.51, 1.2, 0.5, np.nan], "g": [9.81, 9.81, 1.62, 9.81]})
    assert gaps.in_gap.tolist() == [False, True, True, True]
    assert gaps.distance[1] == pytest.approx(10)
    assert gaps.nearest[1] == 150


def test_a_missing_decade_is_a_gap_only_on_a_log_scale():
    re = 10 ** np.r_[np.linspace(0, 1, 50), np.linspace(2, 6, 200)]
    assert TrainingSamples({"Re": re}, log={"Re"}).gaps({"Re": 30}).in_gap[0]
    assert not TrainingSamples({"Re": re}).gaps({"Re": 30}).in_gap[0]


def test_mahalanobis_p_values_agree_with_scipy():
    points = np.random.default_rng(4).normal(size=(200, 3)) @ [[1e5, 1, 0], [0, 0.1, 0], [0, 0, 1e-4]]
    distances = cdist(points[:9], [points.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(np.cov(points.T)))
    found = TrainingGaussian(named(points)).p_values(named(points[:9]))
    assert found == pytest.approx(stats.chi2(3).sf(distances[:, 0] ** 2))


def test_a_gaussian_rejects_the_corners_of_a_box_from_six_inputs_up():
    def corner(inputs):
        cloud = TrainingGaussian(named(np.random.default_rng(5).random((50_000, inputs))))
        return cloud.p_values(named(np.ones((1, inputs))))[0]

    assert corner(6) < 0.01 < corner(4)
