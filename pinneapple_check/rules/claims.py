"""What the pass of a rule lets a credibility card claim. Here are the claims that several rules share."""

from typing import NamedTuple

from pinneapple_check.config.card import FACTORS

CODE, SOLUTION, VALIDATION, UNCERTAINTY, APPLICABILITY = FACTORS


class RuleClaim(NamedTuple):
    factor: str
    text: str
    """`{}` stands for the check's subject."""
    sufficient: bool = False
    """It is enough for its factor. Finite values, say, are needed and prove little."""
    item: str = ""
    """The item of the card's checklist that it answers: "physics", "seeds" or "calibration"."""


FURTHER = RuleClaim(CODE, "A further rule finds nothing")
CHECKABLE = RuleClaim(CODE, "It can be loaded and checked as declared")
CONSERVED = RuleClaim(SOLUTION, "What must be conserved is conserved", True, "physics")
CONDITION_MET = RuleClaim(SOLUTION, "It meets its boundary or initial condition", True)
SOLVED = RuleClaim(SOLUTION, "It solves its equation", True, "physics")
RESOLVED = RuleClaim(SOLUTION, "Its mesh and its steps suit the problem")
POSSIBLE = RuleClaim(CODE, "Its values are physically possible")
CONSTRAINED = POSSIBLE._replace(item="physics")
SOUND_SAMPLES = RuleClaim(CODE, "Its samples are sound")
RIGHT_UNITS = RuleClaim(CODE, "Its units are right")
REPRODUCED = RuleClaim(CODE, "It reproduces its stored reference, which pins regressions only")
RELEASED = RuleClaim(CODE, "Its files are the released ones, and safe to load")
