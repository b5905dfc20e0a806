import pytest

from pinneapple_check.records import Curve, Figure, Location, Mark, Status
from tests.report.records import HOSTILE, check, report_of


@pytest.fixture
def mixed(project):
    """One check of each standing."""
    counterexample = {
        "input": {"q": 1e5, "k": 1.0},
        "follow_up": {"k": 2.0},
        "output": {"T": 310.0},
        "follow_up_output": {"T": 320.5},
    }
    return report_of(
        check(Status.PASS, "all finite", rule="PC403"),
        check(
            Status.WARN, "T has no unit", rule="PC502", subject="T", location=Location("pinneapple.toml", 2)
        ),
        check(
            subject="cooler", value=0.4, tolerance=1e-3, counterexample=counterexample, notes=["in 9 of 64"]
        ),
        check(message="T is too high", rule="PC401", baselined=True),
        check(
            Status.NOT_RUN, "too coarse: refine", rule="PC301", target="run.vtu", location=Location("run.vtu")
        ),
        notices=["a baseline entry is stale"],
    )


@pytest.fixture
def hostile(project):
    """Every piece of a user's text tries to be a command or markup."""
    text = HOSTILE
    figure = Figure(text, text, "$\\frac$", [Curve(text, [0, 1], [0, 1])], marks=[Mark("</text><b>", 0, 0)])
    finding = check(
        message=text,
        subject=text,
        target="::error::" + text,
        location=Location("::error::" + text.replace("\x00", ""), 3),
        notes=[text],
        counterexample={"input": {text: text}, text: {"a": 1.0}},
        figure=figure,
    )
    return report_of(
        finding, check(Status.NOT_RUN, text), notices=[text], errors=[text], provenance={text: text}
    )
