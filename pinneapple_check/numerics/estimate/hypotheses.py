"""What neither the spread of the schemes nor a held boundary settles, a close fit can.

A wrong result does not fit the solution with a free boundary by chance. Nor does a right one fit the
solution with another coefficient far better than any mixture of the schemes.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pinneapple_check.errors import CannotJudge
from pinneapple_check.expressions import Number
from pinneapple_check.numerics.estimate.correction import Correction
from pinneapple_check.numerics.estimate.solution_error import (
    Comparison,
    Discretisations,
    Solution,
    estimate,
    severity,
)
from pinneapple_check.numerics.estimate.systems import System
from pinneapple_check.numerics.estimate.weak_form import unknowns_of
from pinneapple_check.numerics.interface import Array, BoundaryValueProblem, Calculus, SolutionError
from pinneapple_check.numerics.terms import Variable
from pinneapple_check.numerics.terms.algebra import product

_CLOSER = 5.0
"""A factor must leave so many times less than the best mixture of schemes, and than it explains."""
_MOST_VALUES = 10_000
"""On a finer mesh the schemes agree, and the solves would cost more than they tell."""
_SCALED = {("diffusion", "stress"): -1, ("source",): 1}
"""Kinds of term that one factor multiplies, and the power of it in which a steady solution is linear."""
_TRIAL = 1.1
_MET, _EXACT = 1 / 3, 0.02
"""A share of a finer solution's residual must lie where the stored fields leave so little of it."""


def with_free_boundary(
    calculus: Calculus, problem: BoundaryValueProblem, offered: Discretisations, tolerance: float
) -> SolutionError | None:
    """A pass, if the fields are the solution with no flux where nothing is declared, as solvers leave it."""
    if problem.equation.pressure:  # a flow sticks to its walls
        return None
    with suppress(CannotJudge):
        found = estimate(calculus, _freed(calculus, problem), offered, tolerance)
        if found.value <= tolerance:
            return _with_freedom(found)
    return None


def by_another_scheme(
    calculus: Calculus, problem: BoundaryValueProblem, offered: Discretisations, tolerance: float
) -> SolutionError | None:
    """A pass, if the fields are the solution by a scheme that is too far from the others to bound them."""
    with suppress(CannotJudge):
        if (found := estimate(calculus, problem, offered, tolerance, first_only=True)).value <= tolerance:
            return found
    return None


@np.errstate(all="ignore")
def with_a_factor(
    calculus: Calculus,
    problem: BoundaryValueProblem,
    offered: Discretisations,
    tolerance: float,
    found: SolutionError | None,
) -> SolutionError | None:
    """A finding, if the fields are the solution with another coefficient or load, where `found` is none.

    The fit shows the solver's scheme and its boundary, so neither is uncertain any more.
    """
    if found and (severity(found, tolerance)[0] or found.value < tolerance / 10):
        return None
    rivals = [_Fit(calculus, problem, offered, tolerance)] if found else []
    if (not found or found.holds_stored) and not problem.equation.pressure:
        rivals.insert(0, _Fit(calculus, _freed(calculus, problem), offered, tolerance))
    for fit in rivals if not found or found.value > tolerance else rivals[:-1]:
        with suppress(CannotJudge):
            if (best := fit.best()) and all(_CLOSER * best.left < each.unexplained for each in rivals):
                return best.error if fit.problem is problem else _with_freedom(best.error)
    return None


@np.errstate(all="ignore")
def as_native(
    calculus: Calculus, problem: BoundaryValueProblem, offered: Discretisations, tolerance: float
) -> SolutionError | None:
    """The error in the stored elements alone, if a good part of the mesh meets their equations.

    Only where a finer solution would not meet them does that show the mesh to be the solver's own.
    """
    with suppress(CannotJudge):
        if problem.equation.time_order:
            return None
        fit = _Fit(calculus, problem, offered, tolerance)
        if fit.finer and fit.share_met() > _MET:
            return estimate(calculus, problem._replace(native=True), offered, tolerance)
    return None


def _freed(calculus: Calculus, problem: BoundaryValueProblem) -> BoundaryValueProblem:
    conditions = [*problem.conditions, *problem.rest_free(unknowns_of(problem.equation, calculus.axes))]
    return problem._replace(conditions=conditions)


def _with_freedom(found: SolutionError) -> SolutionError:
    return found._replace(method=f"{found.method}, and the undeclared boundary free")


class _Factor(NamedTuple):
    left: float
    """The norm of what it does not explain."""
    error: SolutionError


class _Fit:
    """Least squares on the solutions of one problem. Each field counts on its own scale."""

    def __init__(
        self, calculus: Calculus, problem: BoundaryValueProblem, offered: Discretisations, tolerance: float
    ) -> None:
        self.calculus, self.problem, self.offered, self.tolerance = calculus, problem, offered, tolerance

    @cached_property
    def comparison(self) -> Comparison:
        frames = self.calculus.selected[0 if self.problem.equation.time_order else -1 :]
        return Comparison(self.calculus, self.problem, self.offered, self.tolerance, frames)

    def share_met(self) -> float:
        own, frame = self.comparison, self.calculus.selected[-1]
        system, finer = own.first.system, own.first.stored(frame)
        finer[:, own.compared] = self._schemes[-1][1][0].values[0]
        rows = dict(zip(own.unknowns, finer, strict=True))

        def read(variable: Variable, frame: int) -> Array:
            return rows[variable] if variable in rows else system.read(variable, frame)

        rival = Correction(self.calculus, self.problem, system._replace(read=read, assembled=None))
        stored, other = (np.abs(each.terms(frame).sum(axis=0)[each.inner]) for each in (own.first, rival))
        return float(other[stored < _EXACT * other].sum() / other.sum())

    def best(self) -> _Factor | None:
        """The closest fit that is a finding. There is none if a scheme needs no factor."""
        own = self.comparison
        if own.stored[0].size > _MOST_VALUES or any(
            own.distance(each) <= self.tolerance for _, some in self._schemes for each in some[:1]
        ):
            return None
        present = {term.kind for term in own.equation.terms}
        fits = [
            found
            for system, solutions in self._schemes
            for kinds in _SCALED
            if present.intersection(kinds) and (found := self._fitted(system, solutions, kinds))
        ]
        if not fits:
            return None
        left, error = min(fits, key=lambda each: each.left)
        names = {name: f for each in fits if each.left <= 1.5 * left for name, f in each.error.fits.items()}
        return _Factor(left, error._replace(fits=names | dict(error.fits)))

    @cached_property
    def unexplained(self) -> float:
        """By any mixture of the schemes, with the declared coefficients."""
        from scipy.optimize import nnls

        own = self.comparison
        errors = np.array(
            [
                ((each.values - own.stored) * self._weights).ravel()
                for _, some in self._schemes
                for each in some
            ]
        )
        errors += self.offered.beyond * (errors - errors.mean(axis=0))
        heavy = 1e3 * np.linalg.norm(errors)  # on the equation that makes the shares add up to one
        return float(
            nnls(np.vstack([errors.T, np.full(len(errors), heavy)]), np.append(0 * errors[0], heavy))[1]
        )

    @cached_property
    def _schemes(self) -> list[tuple[System, list[Solution]]]:
        systems = [*self.offered.systems(), *([self.finer] if self.finer else [])]
        return [(each, self._solutions(each)) for each in systems]

    @cached_property
    def finer(self) -> System | None:
        return self.offered.higher_order(_MOST_VALUES // len(self.comparison.unknowns))

    def _solutions(self, system: System, kinds: tuple[str, ...] = (), factor: float = 1.0) -> list[Solution]:
        """By each rule in time."""
        terms = (
            term._replace(factor=product(Number(factor), term.factor)) if term.kind in kinds else term
            for term in self.problem.equation.terms
        )
        scaled = self.problem._replace(equation=self.problem.equation._replace(terms=tuple(terms)))
        correction = Correction(self.calculus, scaled, system._replace(assembled=None) if kinds else system)
        return [solution for solution, _ in self.comparison.solve(correction)]

    def _fitted(self, system: System, declared: list[Solution], kinds: tuple[str, ...]) -> _Factor | None:
        """By the secant method. Between frames, a solver may have taken any number of Euler's steps."""
        own, power, factor = self.comparison, _SCALED[kinds], _TRIAL
        for _ in range(2 if own.followed or own.equation.pressure else 1):
            tried = self._solutions(system, kinds, factor)
            if np.abs(tried[0].values - declared[0].values).max() < 1e-6 * np.abs(declared[0].values).max():
                return None  # with no load, the solution does not depend on the factor
            stepping = [tried[1].values - tried[0].values] if own.followed else []
            fits = []
            for before, after in zip(declared, tried, strict=True):
                shares, left = self._regressed(before.values, [after.values - before.values, *stepping])
                fits.append((shares[0], left, before, shares[0] * (after.values - before.values)))
            share, left, solution, shift = min(fits, key=lambda each: np.linalg.norm(each[1]))
            if (linear := 1 + share * (factor**power - 1)) <= 0 or linear == 1:
                return None
            factor = float(linear**power)
        if _CLOSER * np.linalg.norm(left) > np.linalg.norm(shift * self._weights):
            return None
        solution = solution._replace(values=own.stored - shift)
        errors = [
            own.described(solution, field, np.linalg.norm((left / self._weights)[:, field], axis=1).max())
            for field in own.fields
        ]
        # The noise that rounding makes in a pressure is in what is left.
        rounded = errors[0].uncertainty.round_off
        # With no finer solution to compare, stiff cells could pass for a modulus, so the fit must be exact.
        if not self.finer and np.linalg.norm(left) > _EXACT * np.linalg.norm(
            shift * self._weights
        ) + rounded * np.sqrt(left.size):
            return None
        errors = [each._replace(uncertainty=each.uncertainty._replace(round_off=rounded)) for each in errors]
        error = max(errors, key=lambda each: severity(each, self.tolerance))
        if not severity(error, self.tolerance)[0]:
            return None
        return _Factor(float(np.linalg.norm(left)), error._replace(fits=self._named(kinds, factor)))

    def _named(self, kinds: tuple[str, ...], factor: float) -> dict[str, float]:
        """The parameters that all of these terms, and no others, are proportional to."""
        terms = self.problem.equation.terms
        return {
            name: factor
            for name in self.problem.equation.parameters
            if all(term.powers.get(name, 0) == (term.kind in kinds) for term in terms)
        }

    @cached_property
    def _weights(self) -> Array:
        own, weights = self.comparison, np.ones((len(self.comparison.unknowns), 1))
        for field in own.fields:
            weights[field] = 1 / own.scale_of(own.stored, field)
        return weights

    def _regressed(self, start: Array, directions: list[Array]) -> tuple[Array, Array]:
        """How far to go in each direction to come nearest to the stored fields, and what is then left."""
        wanted = (self.comparison.stored - start) * self._weights
        columns = np.reshape([each * self._weights for each in directions], (-1, wanted.size)).T
        shares = np.linalg.lstsq(columns, wanted.ravel(), rcond=1e-6)[0]
        return shares, wanted - (columns @ shares).reshape(wanted.shape)
