"""The multistart mode search that quadrature and the envelope share."""

import numpy as np
import pytest

from lecture_lib._numerics.optimize import (
    has_density_barrier,
    search_modes,
    select_starts,
)
from lecture_lib.integration.cubature import build_product


def log_mixture(points):
    """Modes at (-3, -3) and, lower by 1, at (3, 3). The saddle is near -8.8."""
    first, second = (-((points - mode) ** 2).sum(axis=1) / 2 for mode in (-3, 3))
    return np.logaddexp(first, second - 1)


@pytest.mark.parametrize(
    ("depth", "expected"), [(7, [False, True]), (9, [False, False])]
)
def test_barrier_is_compared_with_depth(depth, expected):
    origin, ends = np.full(2, -3), np.array([[-9, 0], [3, 3]])
    assert has_density_barrier(log_mixture, origin, ends, depth).tolist() == expected


def test_starts_are_local_maxima_in_descending_order():
    points = np.random.default_rng(1).permutation(build_product([np.arange(-5, 6)] * 2))
    starts = points[select_starts(points, log_mixture(points))]
    assert starts.tolist() == [[-3, -3], [3, 3]]


def test_each_mode_is_returned_once_highest_first():
    starts = np.array([[4.0, 4], [2, 5], [-1, -4], [-5, -5]])
    modes = search_modes(log_mixture, starts, np.zeros(2), 0.1)
    assert modes == pytest.approx(np.array([[-3, -3], [3, 3]]), abs=1e-3)
