"""The Gauss-Lobatto rule's error bound and interpolant."""

import numpy as np
import pytest

from lecture_lib.integration.cubature import Cells


@pytest.mark.parametrize("k", [1, 3])
def test_error_bound_holds_for_step_at_any_position(k):
    low, high = np.zeros((1, k)), np.ones((1, k))
    for position in np.linspace(0.001, 0.999, 500):
        cells = Cells.evaluate(lambda u, x=position: 1.0 * (u[:, 0] < x), low, high)
        assert abs(cells.terms.sum() - position) <= cells.errors.sum()


@pytest.mark.parametrize("k", [2, 3])
def test_interpolant_reproduces_polynomial(k):
    def evaluate_polynomial(u):
        return (u ** np.array([1, 3, 7])[:k]).prod(axis=1) + u[:, 0] ** 2

    cells = Cells.evaluate(evaluate_polynomial, np.zeros((1, k)), np.ones((1, k)))
    points = np.random.default_rng(1).random((50, k))
    assert cells.interpolate(0, points.T) == pytest.approx(evaluate_polynomial(points))
