"""What OpenFOAM's solvers solve, by `application` or, for openfoam.org's `foamRun`, by `solver`."""

from typing import NamedTuple


class Family(NamedTuple):
    physics: str | None = None
    flux: str | None = None
    """What `phi` conserves, "volume" or "mass", if nothing else adds to it."""
    extra: str | None = None
    """What its equations hold beyond `physics`."""
    free_surface: bool = False
    reproduced: bool = False
    """Whether `laws` has that."""


_FLOW = "incompressible-flow"
_FAMILIES = {
    "icoFoam simpleFoam pisoFoam pimpleFoam pimpleDyMFoam porousSimpleFoam incompressibleFluid": Family(
        _FLOW, "volume", reproduced=True
    ),
    "laplacianFoam": Family("heat"),
    "scalarTransportFoam": Family("advection-diffusion", "volume"),
    "solidDisplacementFoam solidEquilibriumDisplacementFoam solidDisplacement": Family("elasticity"),
    "potentialFoam": Family(None, "volume", "the potential flow"),
    "SRFSimpleFoam SRFPimpleFoam": Family(None, "volume", "the rotating frame", reproduced=True),
    "nonNewtonianIcoFoam": Family(None, "volume", "the non-Newtonian viscosity", reproduced=True),
    "mhdFoam dnsFoam boundaryFoam adjointShapeOptimizationFoam adjointShapeOptimisationFoam": Family(
        None, "volume", "the body force"
    ),
    "buoyantBoussinesqSimpleFoam buoyantBoussinesqPimpleFoam": Family(
        None, "volume", "the buoyancy", reproduced=True
    ),
    "potentialFreeSurfaceFoam twoLiquidMixingFoam": Family(None, "volume", "the buoyancy"),
    "interFoam interDyMFoam interIsoFoam interMixingFoam multiphaseInterFoam "
    "incompressibleVoF incompressibleMultiphaseVoF": Family(None, "volume", "the free surface", True),
    "rhoSimpleFoam rhoPimpleFoam rhoPorousSimpleFoam sonicFoam buoyantFoam buoyantSimpleFoam "
    "buoyantPimpleFoam chtMultiRegionFoam chtMultiRegionSimpleFoam reactingFoam XiFoam rhoReactingFoam "
    "rhoReactingBuoyantFoam fluid isothermalFluid multicomponentFluid XiFluid": (
        Family(None, "mass", "the varying density", reproduced=True)
    ),
    "rhoCentralFoam shockFluid": Family(None, "mass", "the central-upwind flux"),
    "sonicLiquidFoam": Family(None, "mass", "the varying density"),
}
FAMILIES = {name: family for names, family in _FAMILIES.items() for name in names.split()}

_EDDY_VISCOSITY = """
    kEpsilon realizableKE RNGkEpsilon LaunderSharmaKE LamBremhorstKE LienLeschziner qZeta kEpsilonPhitF v2f
    buoyantKEpsilon
    kOmega kOmega2006 kOmegaSST kOmegaSSTLM kOmegaSSTSAS kkLOmega SpalartAllmaras
    Smagorinsky WALE sigma kEqn dynamicKEqn dynamicLagrangian
    SpalartAllmarasDES SpalartAllmarasDDES SpalartAllmarasIDDES kOmegaSSTDES kOmegaSSTDDES kOmegaSSTIDDES
"""
EDDY_VISCOSITY_MODELS = frozenset(_EDDY_VISCOSITY.split())
"""Turbulence models whose whole effect on momentum is the stored `nut`."""

FORCES_ONLY = "force porosity disk limit damping constraint heat radiation buoyancy dissipation".split()
"""Parts of the types of `fvOptions` that add no mass."""

EXPLICIT = ("rhoCentralFoam", "shockFluid")
"""These have no pressure equation, and fluxes of their own."""
WITHOUT_TURBULENCE = "icoFoam nonNewtonianIcoFoam potentialFoam mhdFoam dnsFoam sonicLiquidFoam".split()

LOG_LAYER_MODELS = "kEpsilon realizableKE RNGkEpsilon buoyantKEpsilon ShihQuadraticKE LRR SSG".split()
"""They hold only above the viscous sublayer, and so need wall functions."""
_MODELS = {
    "k epsilon": "kEpsilon realizableKE RNGkEpsilon buoyantKEpsilon ShihQuadraticKE LaunderSharmaKE "
    "LamBremhorstKE LienLeschziner LienCubicKE",
    "k epsilon v2": "v2f",
    "k omega": "kOmega kOmega2006 kOmegaSST kOmegaSSTSAS kOmegaSSTDES kOmegaSSTDDES kOmegaSSTIDDES",
    "k omega gammaInt ReThetat": "kOmegaSSTLM",
    "nuTilda": "SpalartAllmaras SpalartAllmarasDES SpalartAllmarasDDES SpalartAllmarasIDDES",
    "k": "kEqn dynamicKEqn",
    "R epsilon": "LRR SSG",
}
MODEL_FIELDS = {name: tuple(fields.split()) for fields, names in _MODELS.items() for name in names.split()}
