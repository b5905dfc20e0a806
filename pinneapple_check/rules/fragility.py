"""PC606: adversarial inputs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pinneapple_check.records import Check
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import rule
from pinneapple_check.rules.searches import searched

if TYPE_CHECKING:
    from pinneapple_check.targets.model import ModelTarget


@rule(
    "PC606",
    "fragile-model",
    on=["model"],
    severity="warning",
    tolerances=["perturbation"],
    judges=["perturb"],
    claim=claims.RuleClaim(claims.UNCERTAINTY, "A small disturbance changes little"),
)
def fragile_model(target: ModelTarget) -> Iterator[Check]:
    """A small or sparse disturbance of the inputs moves an output far.

    Detects: A sample and a disturbance within `perturb`: each entry moves by at most `size` of its input's
    range (of its decades with `log`), and in each field at most `share` of the entries move. The measure is
    the RMS change in an output over its range (3.5 standard deviations on the first samples, and at most its
    RMS), or over how far the sample lies beyond the usual ones if that is more.
    With `agrees-with`, it is the rise in the difference between the two implementations, on that scale.

    Assumes: The physics is not itself that sensitive; where it is, declare the true solver as `agrees-with`.
    A disturbed input stays in its range, which for `samples` is the range of their values.

    Cannot see: The worst disturbance for certain: the value is a lower bound. Inputs with `choices` stay.

    Method: A black-box attack. The search of PC303 tries smooth, piecewise and spiky disturbances. The model
    is then linearised at the most fragile sample by one call an entry, and the worst entries and signs for
    that Jacobian are found by a truncated power iteration (Yuan and Zhang, 2013).

    Fix: Train with such disturbances added, smooth or filter the inputs before the model, or limit its
    Lipschitz constant.
    """
    if (limits := target.spec.perturb) is None:
        return
    from pinneapple_check.metamorphic.disturbance import Robustness

    def make() -> Robustness:
        assert limits is not None
        source, tolerance = target.spec.agrees_with, target.tolerance("perturbation")
        second = None if source is None else target.load_model(source, ("agrees-with",))
        return Robustness(target.model, target.domain, limits.size, limits.share, tolerance, second)

    yield searched(target, ("perturb",), "perturb", make)
