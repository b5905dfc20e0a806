"""The one small language of transforms, conditions, constraints and equations.

Text is parsed into a tree of `Number`, `Name` and `Call`, and never handed to `eval`. In every array
the first axis counts samples or points; further axes belong to one sample's field or vector.
"""

from pinneapple_check.expressions.parser import OPERATORS, parse, parse_equation
from pinneapple_check.expressions.tree import Call, Expression, ExpressionError, Name, Number

__all__ = ["OPERATORS", "Call", "Expression", "ExpressionError", "Name", "Number", "parse", "parse_equation"]
