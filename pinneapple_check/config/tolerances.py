"""The limit of every measure, by the key that overrides it."""

DEFAULT_TOLERANCES: dict[str, float] = {
    "mass": 1e-3,
    "mass-interpolated": 5e-2,
    "divergence": 1e-2,
    "model-divergence": 5e-2,
    "energy": 1e-2,
    "momentum": 1e-2,
    "total-drift": 1e-3,
    "integral": 1e-3,
    "bc": 1e-3,
    "ic": 1e-2,
    "wall-velocity": 1e-6,
    "bc-gradient": 5e-2,
    "residual": 5e-2,
    "model-residual": 5e-2,
    "error": 1e-2,
    "model-error": 5e-2,
    "fraction-slack": 1e-6,
    "phase-slack": 1e-3,
    "maximum-principle": 1e-2,
    "gap": 3.0,
    "ensemble": 0.10,
    "drift": 0.2,
    "drift-retrain": 0.5,
    "ece": 0.10,
    "coverage": 0.05,
    "perturbation": 0.10,
    "difference": 1e-2,
    "qoi": 1e-2,
    "agreement": 1e-6,
    "gci": 5e-2,
    "order": 0.10,
}

OPTIONAL_TOLERANCES = ("max-error", "rel-l2")
"""Keys with no default: their measure is taken only when they are set."""
