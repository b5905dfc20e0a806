"""Is the equation solved right? Arrays in, numbers out."""

from pinneapple_check.verification.provenance import provenance

__all__ = ["provenance"]
