"""grad, div and lap on the Earth's surface, where x is the longitude and y the latitude in degrees."""

from __future__ import annotations

import math

from pinneapple_check.errors import CannotJudge, Reason
from pinneapple_check.expressions import Call, Expression, parse_equation
from pinneapple_check.fields.geometry import EARTH_RADIUS
from pinneapple_check.numerics.terms.expansion import components
from pinneapple_check.physics.names import Names

_STEP, _COSINE = repr(math.radians(EARTH_RADIUS)), f"cos({math.radians(1)!r}*y)"
_FORMS = {
    "grad": (1, f"[dx(f)/({_STEP}*{_COSINE}), dy(f)/{_STEP}]"),
    "div": (2, f"(dx(f[0]) + dy(f[1]*{_COSINE}))/({_STEP}*{_COSINE})"),
    "lap": (1, f"(dx(dx(f))/{_COSINE} + dy({_COSINE}*dy(f)))/({_STEP}**2*{_COSINE})"),
}
"""Each operator with the number of components that it takes."""


def on_globe(tree: Expression, names: Names) -> Expression:
    if not isinstance(tree, Call):
        return tree
    arguments = tuple(on_globe(each, names) for each in tree.arguments)
    if tree.function not in _FORMS:
        return Call(tree.function, arguments)
    count, form = _FORMS[tree.function]
    if names.axes != ["x", "y"] or len(components(arguments[0], names.in_si, names.axes)) != count:
        raise CannotJudge(
            f"on a globe, {tree} needs a scalar or a flux on one level; type it with dx and dy",
            Reason.UNSUPPORTED,
        )
    return parse_equation(form).substitute({"f": arguments[0]})
