import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pinneapple_check import UsageError
from pinneapple_check.config import DEFAULT_TOLERANCES
from pinneapple_check.verification import geometry_ood_guardrail, physics_confidence_score, shape_descriptors
from pinneapple_check.verification.confidence import LIMITS

CORNERS = np.array(list(np.ndindex(2, 2, 2)), float)
SIDES = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
BRICKS = [(CORNERS * size, SIDES) for size in np.random.default_rng(0).normal([3, 2, 1], 0.05, (30, 3))]


def moved(vertices):
    return Rotation.from_euler("xyz", [0.3, 1, 2]).apply(vertices) + 1000


def test_descriptors_of_a_cube_wherever_it_lies():
    extents = dict.fromkeys(("length", "width", "thickness"), 2 * np.sqrt(5 / 36))
    expected = {"area": 24, "volume": 8, "sphericity": (np.pi / 6) ** (1 / 3), **extents}
    assert shape_descriptors((moved(2 * CORNERS), SIDES)) == pytest.approx(expected)


def test_a_usual_shape_passes_and_a_thin_or_rescaled_one_does_not():
    assert geometry_ood_guardrail((moved(CORNERS * [2, 3, 1]), SIDES), BRICKS).in_distribution
    assert not geometry_ood_guardrail((CORNERS * [3000, 2000, 1000], SIDES), BRICKS).in_distribution
    thin = geometry_ood_guardrail((CORNERS * [3, 2, 0.5], SIDES), BRICKS)
    assert not thin.in_distribution
    assert thin.z_scores["thickness"] < -3


def test_round_off_in_a_constant_descriptor_is_no_novelty():
    sheets = [(vertices, SIDES[4:5]) for vertices, _ in BRICKS]
    assert geometry_ood_guardrail((moved(CORNERS * [3, 2, 1]), SIDES[4:5]), sheets).in_distribution


def test_own_descriptors_are_z_scored():
    assert geometry_ood_guardrail({"fins": 7}, [{"fins": n} for n in (1, 2, 3)]).z_scores == {"fins": 5}


def test_the_score_is_a_half_at_the_rules_own_limits():
    assert LIMITS.items() <= DEFAULT_TOLERANCES.items()
    assert physics_confidence_score(**LIMITS).score == pytest.approx(0.5)
    assert physics_confidence_score(ece=0, gci=0, residual=0).score == 1
    assert physics_confidence_score(ece=0, gci=np.inf, residual=0).score == 0


def test_weights_and_missing_evidence():
    found = physics_confidence_score(ece=0.3, gci=0, weights={"ece": 0.75})
    assert (found.score, found.coverage) == pytest.approx((0.1**0.75, 2 / 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: shape_descriptors(([], [])), "empty"),
        (lambda: shape_descriptors((0 * CORNERS, SIDES)), "no area"),
        (lambda: shape_descriptors((np.nan * CORNERS, SIDES)), "nan at index"),
        (lambda: shape_descriptors((CORNERS, SIDES + 1)), "from 0"),
        (lambda: geometry_ood_guardrail(BRICKS[0], BRICKS[:2]), "three shapes"),
        (lambda: geometry_ood_guardrail({"fins": 1}, BRICKS), "descriptors differ"),
        (lambda: physics_confidence_score(), "no evidence"),
        (lambda: physics_confidence_score(gci=np.nan), "gci is nan"),
        (lambda: physics_confidence_score(gci=0, weights={"cgi": 1}), "did you mean 'gci'"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(UsageError, match=message):
        call()
