"""Any Python callable as one kind of model: named columns in, named columns out."""

from pinneapple_check.callables.adapter import Adapter, as_model
from pinneapple_check.callables.columns import Columns, Model

__all__ = ["Adapter", "Columns", "Model", "as_model"]
