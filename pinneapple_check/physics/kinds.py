"""The built-in kinds. Each is text in the language of `equation`, and takes the same path."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple


class Given(NamedTuple):
    """What a law may depend on."""

    names: frozenset[str]
    """The parameters that have a value."""
    varying: frozenset[str]
    """Those among them that are not constants."""
    plane_stress: bool
    kinematic: bool
    """The stored pressure is already divided by the density."""
    conducting: Sequence[str] = ()
    """The axes, if each has a conductivity of its own."""


class Physics(NamedTuple):
    title: str
    law: Callable[[Given], str] | None = None
    roles: Mapping[str, str] = {}
    """The fields, with their SI units where those are fixed. The first is the unknown."""
    parameters: Mapping[str, str] = {}
    """With their SI units. "" stands for any unit."""
    optional: tuple[str, ...] = ()
    """Sources, which are zero unless given."""
    balance: tuple[str, str] | None = None
    """The tolerance of its balance, and any name that messages have for that."""
    solenoidal: bool = False
    """The unknown is a velocity that a pressure keeps free of divergence."""
    has_capacity: bool = False
    """Its time derivative has a factor of its own, which only an unsteady problem declares."""
    is_structural: bool = False
    """Structural codes solve it, and store its stress or flux."""

    def __hash__(self) -> int:
        return hash(self.title)

    @property
    def is_solid(self) -> bool:
        return self.is_structural and not self.is_scalar

    @property
    def is_scalar(self) -> bool:
        return next(iter(self.roles)) not in VECTORS


CONTINUITY = "div(U) = 0"
GRAVITY = ("gravity", "g")
VECTORS = ("U", "D")
"""The roles that are vectors."""


def _navier_stokes(given: Given) -> str:
    dynamic = "mu" in given.names and ("rho" in given.names or "nu" not in given.names)
    nu = "mu/rho" if dynamic else "nu"
    pressure = "grad(p)" if given.kinematic else "grad(p)/rho"
    # With a uniform viscosity the transposed part is the gradient of div(U), which is zero.
    strain = "(grad(U) + transpose(grad(U)))" if given.varying & {"nu", "mu"} else "grad(U)"
    return f"dt(U) + dot(U, grad(U)) + {pressure} = div({nu}*{strain}) + body_force"


def _heat(given: Given) -> str:
    capacity = "rho*cp" if "rho_cp" not in given.names and {"rho", "cp"} <= given.names else "rho_cp"
    has_capacity = set(capacity.split("*")) <= given.names
    if "alpha" in given.names and "k" not in given.names:
        return "dt(T) = div(alpha*grad(T)) + " + (f"q/({capacity})" if has_capacity else "q")
    if "alpha" in given.names and not has_capacity:
        capacity = "k/alpha"
    flux = ", ".join(f"k[{index}]*d{axis}(T)" for index, axis in enumerate(given.conducting))
    return f"{capacity}*dt(T) = div({f'[{flux}]' if flux else 'k*grad(T)'}) + q"


def _elasticity(given: Given) -> str:
    mu = "E/(2*(1 + nu))"
    lam = "E*nu/(1 - nu**2)" if given.plane_stress else "E*nu/((1 + nu)*(1 - 2*nu))"
    bulk = "E/(1 - nu)" if given.plane_stress else "E/(1 - 2*nu)"
    thermal = f" - {bulk}*alpha*(T - T_ref)*I" * ("alpha" in given.names)
    weight = "".join(f" + rho*{name}" for name in GRAVITY if name in given.names)
    return f"div({mu}*(grad(D) + transpose(grad(D))) + {lam}*div(D)*I{thermal}) + body_force{weight} = 0"


KINDS = {
    "incompressible-flow": Physics(
        "the momentum equation",
        _navier_stokes,
        roles={"U": "m/s", "p": ""},
        parameters={"nu": "m2/s", "mu": "Pa s", "rho": "kg/m3", "body_force": "m/s2"},
        optional=("body_force",),
        solenoidal=True,
    ),
    "heat": Physics(
        "the heat equation",
        _heat,
        roles={"T": "K"},
        parameters={
            "k": "W/(m K)",
            "q": "W/m3",
            "rho_cp": "J/(m3 K)",
            "alpha": "m2/s",
            "rho": "kg/m3",
            "cp": "J/(kg K)",
        },
        optional=("q",),
        balance=("energy", "the energy imbalance"),
        has_capacity=True,
        is_structural=True,
    ),
    "elasticity": Physics(
        "the equilibrium equation",
        _elasticity,
        roles={"D": "m"},
        parameters={
            "E": "Pa",
            "nu": "1",
            "body_force": "N/m3",
            "rho": "kg/m3",
            **dict.fromkeys(GRAVITY, "m/s2"),
            "alpha": "1/K",
            "T": "K",
            "T_ref": "K",
        },
        optional=("body_force",),
        balance=("momentum", "the force imbalance"),
        is_structural=True,
    ),
    "darcy": Physics(
        "Darcy's equation",
        lambda given: "-div(a*grad(u)) = f",
        roles={"u": ""},
        parameters={"a": "", "f": ""},
        optional=("f",),
        balance=("energy", ""),
    ),
    "advection-diffusion": Physics(
        "the advection-diffusion equation",
        lambda given: "dt(c) + div(U*c) = div(D*grad(c)) + s",
        roles={"c": "", "U": "m/s"},
        parameters={"D": "m2/s", "s": "", "U": "m/s"},
        optional=("s",),
        balance=("energy", ""),
    ),
    "conservation": Physics("conservation"),
}
