"""The rules at run time: gates for queries and predictions, and a monitor for a stream of results."""

from pinneapple_check.lazy import lazy_exports

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "monitor": "PhysicsValidityMonitor Reading",
        "projection": "project_integral",
        "query_gate": "Answer QueryGate",
        "trust_gate": "TrustGate",
    },
)
