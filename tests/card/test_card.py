import json
import re

import numpy as np
import pytest

from pinneapple_check.card import Support, make_card, render_card
from pinneapple_check.card.claims import Claim
from pinneapple_check.card.review import Factor, decide
from pinneapple_check.card.stability import loss_change
from pinneapple_check.config.card import FACTORS
from pinneapple_check.errors import CannotJudge, UsageError
from pinneapple_check.records import Check, Decision, Status, summarise

VERIFIED, INFERRED, UNSUPPORTED = Support

MODELS = """
import numpy as np

def truth(k):
    return {"T": 100 / k}

def model(k):
    "One per cent high up to k = 21, and far off beyond."
    return {"T": 100 / k * np.where(k > 21, 2, 1.01)}

def twin(k):
    return {"T": 99 / k}

def stray(k):
    return {"T": 200 / k}

def noisy(k):
    noise = np.random.default_rng(0).normal(size=len(k))
    return {"T": 100 / k + 0.01 * noise, "good": 0.01 + 0 * k, "tight": 0.003 + 0 * k}

def fussy(k):
    assert k.max() <= 20
    return truth(k)
"""
RELATION = '{ name = "cooler", kind = "monotonic", input = "k", output = "T", direction = "decreasing" }'
KEYS = {
    "name": '"slab"',
    "path": '"models.py:model"',
    "context-of-use": '"Sizing a wall"',
    "risk": '"medium"',
    "domain.k": "[10, 20]",
    "train-range.k": "[10, 20]",
    "budget": "200",
    "relations": f"[{RELATION}]",
    "card.truth": '"models.py:truth"',
    "card.accepted-errors.T.rel": "0.02",
}


@pytest.fixture
def card_of(project):
    project.write("models.py", MODELS)

    def make(changes=None, **options):
        keys = {**KEYS, **(changes or {})}
        lines = (f"{key} = {value}" for key, value in keys.items() if value is not None)
        project.write("pinneapple.toml", "\n".join(["[[model]]", *lines]))
        return make_card(**{"isolate": False, **options})

    return make


def claim(card, topic):
    (found,) = [each for each in card.claims if each.topic == topic]
    return found


def factors(card):
    return {factor.name: factor.support for factor in card.factors}


def item(card, word):
    return next(each.status for each in card.checklist if word in each.text)


def test_measured_errors_verify_the_domain_and_the_shells_up_to_the_break(card_of):
    card = card_of()
    assert card.decision is Decision.APPROVED
    assert "mean 1 %, largest 1 %" in claim(card, "accuracy").evidence
    assert [region.support for region in card.regions] == [VERIFIED] * 2 + [UNSUPPORTED] * 3
    assert [shift.support for shift in card.shifts] == [UNSUPPORTED] * 2
    assert len(card.checklist) == 8


def test_the_top_says_for_what_and_where_and_what_is_lacking(card_of):
    top = render_card(card_of({"card.seeds": '"models.py:twin"', "where": '"k > 11"'})).partition("## ")[0]
    for words in ("Sizing a wall", "k 10 to 20; where k", "T 1 %", "Error bars are", "solution verification"):
        assert words in top


def test_a_verified_factor_names_what_was_found_false(card_of):
    factor = card_of({"card.seeds": '"models.py:twin"'}).factors[FACTORS.index("uncertainty")]
    assert factor.support is VERIFIED
    assert "Found false: \"The ensemble's spread" in factor.basis


def test_errors_over_the_accepted_ones_are_contradicted(card_of):
    card = card_of({"card.accepted-errors.T.rel": "0.005"})
    assert (card.decision, card.target.decision) == (Decision.REVIEW, Decision.APPROVED)
    assert claim(card, "accuracy").contradicted
    assert {region.support for region in card.regions} == {UNSUPPORTED}


@pytest.mark.parametrize(("source", "support"), [('"a paper"', INFERRED), (None, UNSUPPORTED)])
def test_what_was_not_measured_is_never_verified(card_of, source, support):
    citation = f'{{ claim = "Converged", factor = "solution-verification", source = {source or repr("")} }}'
    card = card_of({"card.truth": None, "card.errors-source": source, "card.cite": citation})
    assert factors(card)["validation"] is factors(card)["solution-verification"] is support
    assert card.regions[0].support is support
    assert card.decision is Decision.REVIEW


@pytest.mark.parametrize(("independent", "support"), [("false", UNSUPPORTED), ("true", VERIFIED)])
def test_golden_vectors_validate_only_if_they_are_independent(project, card_of, independent, support):
    project.write("golden.csv", "k,T\n10,10.1\n20,5.05\n")
    changes = {"card.truth": None, "reference": '"golden.csv"', "card.independent-reference": independent}
    assert factors(card_of(changes))["validation"] is support


def test_a_broken_relation_outweighs_other_evidence(card_of):
    card = card_of({"relations": f"[{RELATION.replace('decreasing', 'increasing')}]"})
    assert factors(card)["code-verification"] is UNSUPPORTED
    assert item(card, "physics") is Status.FAIL
    assert "It keeps the relation cooler" in render_card(card).partition("## Where")[0]


def test_use_beyond_the_training_range_is_contradicted_unless_it_was_measured(card_of):
    narrow = {"train-range.k": "[10, 15]"}
    assert factors(card_of(narrow))["applicability"] is VERIFIED
    assert claim(card_of({**narrow, "card.truth": None}), "training-range").contradicted


def test_ensembles_over_seeds_and_loss_weights_and_their_limit(card_of):
    members = {"card.seeds": '"models.py:twin"', "card.loss-weights": '"models.py:stray"'}
    card = card_of(members)
    assert (item(card, "seeds"), item(card, "loss weights")) == (Status.PASS, Status.FAIL)
    assert item(card_of({**members, "tolerances.ensemble": "2"}), "loss weights") is Status.PASS
    assert item(card_of({"card.seeds": '"models.py:model"'}), "seeds") is Status.NOT_RUN


def test_agreement_alone_only_infers(card_of):
    card = card_of({"card.truth": None, "card.errors-source": '"a paper"', "card.seeds": '"models.py:twin"'})
    assert [region.support for region in card.regions] == [INFERRED] * 2 + [UNSUPPORTED] * 3


@pytest.mark.parametrize(("std", "status"), [("good", Status.PASS), ("tight", Status.FAIL)])
def test_error_bars_are_calibrated_against_the_truth(card_of, std, status):
    card = card_of({"path": '"models.py:noisy"', "std.T": f'"{std}"', "relations": None})
    assert item(card, "calibrated") is status


def test_a_model_that_refuses_outside_its_box_loses_only_the_shells(card_of):
    card = card_of({"path": '"models.py:fussy"'})
    assert card.decision is Decision.APPROVED
    assert "AssertionError" in card.regions[1].evidence


def test_conditions_are_covered_face_by_face_and_a_shifted_parameter_breaks_the_equation(project, card_of):
    project.write("rod.py", "def u(x):\n    return {'u': x * (1 - x)}\n")
    rod = dict.fromkeys(KEYS) | {"path": '"rod.py:u"', "domain.x": "[0, 1]", "parameters.q": "2"}
    rod |= {"equation": '"dx(dx(u)) + q = 0"', 'bc."x=0".u': "0"}
    card = card_of(rod)
    assert claim(card, "conditions").evidence.endswith("on x=max, which nothing declares; add that to bc")
    assert item(card, "Boundary") is Status.FAIL
    assert (card.shifts[-1].text, card.shifts[-1].support) == ("q shifted by ±30 %", UNSUPPORTED)
    assert "residual" in card.shifts[-1].evidence
    assert item(card_of({**rod, 'bc."x=max".u': "0"}), "Boundary") is Status.PASS


def test_the_plateau_comes_from_the_history(project, card_of):
    project.write("loss.csv", "Epoch;Loss;lr\n" + "".join(f"{n};{1 / n};1\n" for n in range(1, 101)))
    assert item(card_of({"history": '"loss.csv"'}), "plateau") is Status.FAIL
    assert item(card_of({"history": '"loss.csv"', "card.plateau": "0.2"}), "plateau") is Status.PASS


def test_the_change_of_loss_ignores_noise_and_needs_two_points():
    epochs = np.arange(1001.0)
    assert loss_change(epochs, 1.95 - epochs / 1000, 0.1) == pytest.approx(0.1)
    assert loss_change(epochs, 1 + 0.1 * np.random.default_rng(0).normal(size=1001), 0.1) < 0.05
    with pytest.raises(CannotJudge):
        loss_change(epochs[:3], np.ones(3), 0.1)


def test_higher_risk_only_tightens_and_silence_is_strictest():
    clean = summarise("m", "model", "m", [Check(Status.PASS, "")])
    approvals = np.zeros(4, int)
    for bits in range(32):
        some = [Factor(name, VERIFIED if bits >> i & 1 else INFERRED, "") for i, name in enumerate(FACTORS)]
        risks = ("low", "medium", "high", None)
        approved = [decide(clean, [], some, "a use", risk)[0] is Decision.APPROVED for risk in risks]
        assert approved == sorted(approved, reverse=True)
        assert decide(clean, [], some, None, "low")[0] is Decision.REVIEW
        approvals += approved
    assert approvals.tolist() == [26, 11, 1, 1]


def test_the_three_formats_agree_and_keep_text_as_text(card_of):
    card = card_of({"context-of-use": '"<b>walls</b> | [a](b)"'})
    for page in (render_card(card), render_card(card, "html")):
        assert "<b>" not in page
        assert re.search("APPROVED.*Stability is not correctness.*compliance with neither", page, re.DOTALL)
    data = json.loads(render_card(card, "json"))
    assert (data["schema_version"], data["decision"]) == (1, "APPROVED")
    assert [Claim(**each) for each in data["claims"]] == card.claims


def test_a_wrong_declaration_is_shown_and_never_approved(card_of):
    card = card_of({"card.accepted-errors.Tt.abs": "1"})
    assert card.decision is Decision.REVIEW
    assert "did you mean 'T'" in claim(card, "accuracy").evidence
    assert card_of({"path": '"gone.py:model"'}).decision is Decision.REJECT
    with pytest.raises(UsageError, match="did you mean 'slab'"):
        card_of(target="slob")


def test_the_command_shields_itself_from_the_model(project, card_of):
    card_of()
    project.write("models.py", MODELS + "\nimport os\ntruth = lambda k: print('noise') or os._exit(3)\n")
    done = project.cli("card", "--output", "card.json")
    assert (done.returncode, done.stdout) == (0, "")
    assert "exit status 3" in (project.root / "card.json").read_text()


def test_errors_are_accepted_and_conditions_covered_only_where_that_was_measured(project, card_of):
    project.write("known.csv", "k,T\n10,10.1\n20,5.05\n")
    known = {"card.truth": None, "reference.path": '"known.csv"', "card.independent-reference": "true"}
    assert item(card_of(known), "Errors are within") is Status.NOT_RUN
    project.write("rod.py", "def u(x):\n    return {'u': x * (1 - x)}\n")
    rod = dict.fromkeys(KEYS) | {"path": '"rod.py:u"', "domain.x": "[0, 1]", "equation": '"dx(dx(u)) = -2"'}
    rod |= {'bc."x=0".u': "0", 'bc."x=1".u': "{ gradient = -1 }"}
    assert item(card_of(rod), "Boundary") is Status.PASS
    assert item(card_of(rod | {"ignore": '["PC204"]'}), "Boundary") is Status.NOT_RUN
    assert item(card_of(rod | {"where": '"abs(x - 0.5) > 0.1"'}), "Boundary") is Status.FAIL
