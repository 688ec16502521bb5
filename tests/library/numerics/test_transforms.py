"""The log and logit transforms, for every kind of bounds."""

import numpy as np
import pytest

from lecture_lib._numerics.transforms import Support

LOW = np.array([-np.inf, 0, 5, -np.inf, 0, -1, -3, 0])
HIGH = np.array([np.inf, np.inf, np.inf, 2, 1, 0, 8, 1])


def test_inverse_and_jacobian_match_constrain():
    support, step = Support(LOW, HIGH), 1e-5
    u = np.random.default_rng(1).normal(0, 2, (50, len(LOW)))
    thetas, log_jacobian = support.constrain(u)
    assert support.unconstrain(thetas) == pytest.approx(u)
    differences = support.constrain(u + step)[0] - support.constrain(u - step)[0]
    expected = np.log(abs(differences) / (2 * step)).sum(axis=1)
    assert log_jacobian == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("z", [-1e4, -700, -40, 37, 40, 700, 1e4])
def test_theta_never_rounds_onto_a_bound(z):
    thetas, _ = Support(LOW, HIGH).constrain(np.full(len(LOW), float(z)))
    assert ((thetas > LOW) & (thetas < HIGH)).all()


@pytest.mark.parametrize(
    ("low", "high", "z", "expected"),
    [(0, 1, -99, np.exp(-99)), (-1, 0, 99, -np.exp(-99)), (-2, 2, 1e-20, 1e-20)],
)
def test_theta_keeps_relative_precision_near_zero(low, high, z, expected):
    support = Support(np.array([low], float), np.array([high], float))
    thetas, _ = support.constrain(np.array([z], float))
    assert thetas[0] == pytest.approx(expected, rel=1e-12, abs=0)
