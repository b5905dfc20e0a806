"""Is the equation solved right? Arrays in, numbers out."""

from pinneapple_check.lazy import lazy_exports

# Not lazy: importing the module of the same name would hide the function.
from pinneapple_check.verification.provenance import provenance as provenance

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "confidence": "physics_confidence_score",
        "convergence": "Convergence mesh_independence_study observed_orders richardson_extrapolate",
        "dimensions": "dimensional_analysis",
        "manufactured": "manufacture",
        "provenance": "provenance",
        "shapes": "geometry_ood_guardrail shape_descriptors",
    },
)
