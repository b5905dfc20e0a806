"""Each operator of the element back end converges at its order on a smooth field."""

import numpy as np
import pytest

from arena.meshes import KINDS, unit_mesh
from pinneapple_check.expressions import Name, parse_equation
from pinneapple_check.numerics.fem import ElementCalculus
from pinneapple_check.numerics.fem.assembly import Assembly
from pinneapple_check.numerics.interface import Boundary
from pinneapple_check.numerics.terms import Equation, Variable
from pinneapple_check.numerics.terms.expansion import expand
from tests.numerics.scattered import result, wave

U = Variable("u", "u")
NUMBERS = np.array([2.0, 1.5, 1.0])


def equation(text, axes):
    return Equation("it", expand(parse_equation(text), lambda name: U if name == "u" else Name(name), axes))


def helmholtz(axes):
    return equation(f"lap(u) + {np.sum(NUMBERS[: len(axes)] ** 2)}*u = 0", axes)


def observed_order(kind, error):
    errors = []
    for cells in (3, 6) if KINDS[kind].dimension == 3 else (8, 16):
        mesh = unit_mesh(kind, cells, grading=0.4)
        errors.append(error(ElementCalculus(result(mesh, u=wave(mesh.points))), mesh))
    return np.log2(errors[0] / errors[1])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("text", ["helmholtz", "(1 + x)*dx(dx(u)) + u*dx(u) + 4*(1 + x)*u = 0.5*dx(u**2)"])
def test_the_weak_form_is_of_twice_the_degree(kind, text):
    def error(calculus, mesh):
        bound_problem = helmholtz(mesh.axes) if text == "helmholtz" else equation(text, mesh.axes)
        smooth_test_function = (mesh.points * (1 - mesh.points)).prod(axis=1)
        return abs(Assembly(calculus).nodal(bound_problem, 0, 0)[:-1].sum(axis=0) @ smooth_test_function)

    assert observed_order(kind, error) > 2 * KINDS[kind].degree - 0.6


@pytest.mark.parametrize("kind", KINDS)
def test_integrals_converge_and_know_their_error(kind):
    def error(calculus, mesh):
        numbers = NUMBERS[: len(mesh.axes)]
        exact = (np.exp(0.3j) * np.prod((np.exp(1j * numbers) - 1) / (1j * numbers))).imag
        found = calculus.integral(U, 0)
        assert KINDS[kind].degree == 2 or abs(found.value - exact) < found.uncertainty < 4 * abs(
            found.value - exact
        )
        return abs(found.value - exact)

    assert observed_order(kind, error) > 2 * KINDS[kind].degree - 0.3


@pytest.mark.parametrize("kind", ["triangle", "triangle6", "quad", "quad9"])
@pytest.mark.parametrize("by_reactions", [False, True])
def test_normal_gradients_converge_within_their_slack(kind, by_reactions):
    """An error under a tenth of the default tolerance need not be estimated."""

    def error(calculus, mesh):
        bound_problem = helmholtz(mesh.axes) if by_reactions else None
        trace = calculus.normal_gradient(U, Boundary("x=max", "x", np.inf), 0, bound_problem)
        off = np.abs(trace.values - 2 * np.cos(trace.places @ NUMBERS[:2] + 0.3))
        assert (off <= trace.uncertainty + 0.005)[~trace.corner_nodes].all()
        return off[~trace.corner_nodes].max()

    assert observed_order(kind, error) > (2 if by_reactions else KINDS[kind].degree) - 0.4
