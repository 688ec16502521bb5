"""Batches are bounded in memory, and faulty functions get short messages."""

import numpy as np
import pytest
from scipy import stats

from lecture_lib import (
    RandomWalk,
    Refusal,
    metropolis_hastings,
    quadrature,
    rejection_sample,
)
from lecture_lib._core.batching import MAX_CHUNK_BYTES, BatchedFunction
from lecture_lib._core.errors import InvalidLogDensity
from lecture_lib._core.target import Target
from tests.support.assertions import assert_covers


@pytest.mark.parametrize("masks_support", [False, True])
def test_chunks_bound_memory_and_preserve_values(masks_support):
    observations, batch_sizes = np.linspace(0, 1, 100_000), []

    def log_target(theta):
        rows = theta > 0 if masks_support else slice(None)
        batch_sizes.append(len(theta[rows]))
        values = np.full(len(theta), -np.inf)
        values[rows] = (theta[rows, None] * observations).mean(axis=1)
        return np.where(theta > 0, values, -np.inf)

    thetas = np.linspace(-1, 1, 600)
    values = BatchedFunction(log_target, vectorized=True, name="f")(thetas)
    assert values == pytest.approx(np.where(thetas > 0, thetas / 2, -np.inf))
    assert (
        MAX_CHUNK_BYTES / 4 < max(batch_sizes) * observations.nbytes <= MAX_CHUNK_BYTES
    )


def test_cheap_function_is_called_on_few_large_chunks():
    batch_sizes = []

    def log_target(theta):
        batch_sizes.append(len(theta))
        return -(theta**2)

    BatchedFunction(log_target, vectorized=True, name="f")(np.arange(200_000.0))
    assert len(batch_sizes) < 8


@pytest.mark.parametrize("method", ["quadrature", "rejection"])
def test_methods_bound_batch_size_by_cost(method):
    n, batch_sizes = 100_000, []

    def log_target(theta):  # allocates, but does not fill, a value for each observation
        batch_sizes.append(len(np.empty((len(theta), n))))
        return -(theta**2).sum(axis=1) / 2

    if method == "quadrature":
        posterior = quadrature(log_target, [(-np.inf, np.inf)] * 2, vectorized=True)
    else:
        h = stats.multivariate_t([0, 0], df=4)
        posterior = rejection_sample(
            log_target, 2000, proposal=h, vectorized=True, rng=1
        )
    assert_covers(posterior.log_evidence, np.log(2 * np.pi), within=0.02)
    assert 8 * n * max(batch_sizes) <= MAX_CHUNK_BYTES


@pytest.mark.parametrize("vectorized", [False, True])
def test_forgotten_sum_gives_short_message(vectorized):
    observations = np.arange(434.0)
    with pytest.raises(Refusal, match="434") as refusal:
        metropolis_hastings(
            lambda theta: -((theta[..., :1] - observations) ** 2),
            10,
            start=[0, 1],
            vectorized=vectorized,
        )
    assert len(str(refusal.value)) < 320
    assert vectorized or str(refusal.value).startswith("Sum over the observations")


@pytest.mark.parametrize("proposal", [None, RandomWalk(0.1)])
@pytest.mark.parametrize(
    "log_density",
    [
        lambda p: stats.dirichlet.logpdf(p, [11, 6, 4]),
        lambda p: np.log(p) @ [10, 5, 3] if np.isclose(p.sum(), 1) else -np.inf,
    ],
)
def test_simplex_is_refused_before_sampling(log_density, proposal):
    calls = []

    def log_target(p):
        calls.append(p)
        return log_density(p)

    with pytest.raises(Refusal, match="^Drop one coordinate"):
        metropolis_hastings(log_target, 1000, start=[1 / 3] * 3, proposal=proposal)
    assert len(calls) < 20


def test_simplex_with_dropped_coordinate_is_answered():
    def log_target(theta):
        p = np.append(theta, 1 - theta.sum())
        return np.log(p) @ [10, 5, 3] if (p > 0).all() else -np.inf

    draws = metropolis_hastings(log_target, 500, start=[1 / 3] * 2, rng=1)
    assert_covers(draws.mean(), [11 / 21, 6 / 21], within=0.005)


def test_unchecked_improper_posterior_returns_draws():
    draws = metropolis_hastings(lambda theta: theta, 500, start=0, check=False, rng=1)
    assert draws.values.shape == (4, 500) and draws.values.min() > 100


@pytest.mark.parametrize("names", [["a"], ["a", "a"], ["a", 1], "ab", {"a", "b"}])
def test_invalid_names_are_refused(names):
    with pytest.raises(Refusal, match="2 distinct strings"):
        rejection_sample(lambda t: -t @ t, 10, proposal=stats.norm([0, 0]), names=names)


@pytest.mark.parametrize("far", [-1.0, -1e200])
def test_nan_past_vanishing_density_is_valid(far):
    target = Target(lambda theta: np.log(theta) / 2 - theta, vectorized=True)
    assert target(np.array([far])) == -np.inf
    target.validate_nan_points(np.array([1.0]))
    target = Target(lambda theta: -np.sqrt(theta), vectorized=True)
    target(np.array([far]))
    with pytest.raises(InvalidLogDensity):
        target.validate_nan_points(np.array([1.0]))
