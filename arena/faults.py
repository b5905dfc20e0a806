"""The kinds of planted fault, and which rules can see each in principle.

This list is settled before a run on fresh seeds. A kind with no rule is a limit of checking without
ground truth, and counts only in the rate over all faults.
"""

from __future__ import annotations

from typing import NamedTuple

BALANCES = ("PC101", "PC103", "PC104", "PC105")
EQUATION = ("PC301", "PC302", "PC305")


class Fault(NamedTuple):
    what: str
    rules: tuple[str, ...] = ()
    """Those whose statement the fault makes false, where the case declares them."""


FAULTS = {
    "coefficient": Fault(
        "solved with another conductivity, stiffness or viscosity", (*EQUATION, *BALANCES[1:3])
    ),
    "load": Fault("solved with another source or body force", (*EQUATION, *BALANCES[1:3])),
    "boundary-value": Fault("solved with another value on a declared face", ("PC201",)),
    "boundary-flux": Fault("a flux through a face that is declared insulated", ("PC204",)),
    "initial-value": Fault("started from another state", ("PC202",)),
    "clock": Fault("frames carry the wrong times", ("PC301", "PC305", "PC103")),
    "unconverged": Fault("the iteration stopped early", (*EQUATION, *BALANCES[1:3])),
    "compressible": Fault("a penalty too soft to keep the volume", ("PC101", "PC102")),
    "leak": Fault("a conserved quantity drains away", ("PC105", "PC301")),
    "scale": Fault("the stored field is multiplied by a factor", ("PC201", *EQUATION)),
    "shift": Fault("a constant is added to the stored field", ("PC201",)),
    "bump": Fault("a local bump inside the domain", (*EQUATION, "PC102", "PC404")),
    "noise": Fault("random noise on every value", ("PC201", *EQUATION)),
    "dip": Fault("a surrogate turns the wrong way in a part of its domain", ("PC303",)),
    "exponent": Fault("a surrogate has the wrong power of one input", ("PC303",)),
    "undeclared-boundary": Fault("a flux or traction on a face that nothing declares"),
    "outside-relations": Fault("a surrogate is off by a factor that every declared relation allows"),
}

FIELD_FAULTS = ("scale", "shift", "bump", "noise")
EDITS = (*FIELD_FAULTS, "dip", "outside-relations")
"""These are planted in the output. The others are the solver's: in what it solves, or where it stops."""
