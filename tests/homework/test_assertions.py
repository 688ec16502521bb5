"""The assertions accept the expected value, reject a near miss, and give its hint."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from course_kit.homework import (
    Mistake,
    expect_chain,
    expect_frequencies,
    expect_law,
    expect_near,
)

seeded_settings = settings(derandomize=True, max_examples=30, deadline=None)
seeds = st.integers(0, 2**32)


@seeded_settings
@given(seeds, st.floats(0.5, 20))
def test_expect_law_rejects_a_shift_of_half_an_sd(seed, shape):
    gamma, shifted = stats.gamma(shape), stats.gamma(shape, loc=np.sqrt(shape) / 2)
    draws = gamma.rvs(2000, random_state=np.random.default_rng(seed))
    expect_law(draws, gamma.cdf, "the draws")
    with pytest.raises(Mistake, match="Unshifted"):
        expect_law(draws, shifted.cdf, "the draws", mistakes={"Unshifted": gamma.cdf})


@seeded_settings
@given(seeds, st.lists(st.integers(1, 9), min_size=1, max_size=8))
def test_expect_frequencies_rejects_a_shift_of_one_state(seed, weights):
    pmf = np.array([*weights, 0]) / sum(weights)
    draws = np.random.default_rng(seed).choice(len(pmf), 2000, p=pmf)
    expect_frequencies(draws, pmf, "the draws")
    with pytest.raises(Mistake, match="From 1"):
        expect_frequencies(
            draws + 1, pmf, "the draws", mistakes={"From 1": np.roll(pmf, 1)}
        )


@pytest.mark.parametrize("state", [-1, 0.5, 2])
def test_expect_frequencies_names_an_impossible_state(state):
    with pytest.raises(Mistake, match=f"is {state}, but"):
        expect_frequencies(np.array([0, 1, state]), [0.5, 0.5], "the draws")


def test_expect_near_allows_five_errors_and_gives_the_nearest_hint():
    mistakes = {"Left out": 2.0, "Inverted": 1.7}
    expect_near(2.51, 3, 0.1, "the mean", mistakes=mistakes)
    with pytest.raises(Mistake, match="Left out"):
        expect_near(2.49, 3, 0.1, "the mean", mistakes=mistakes)
    with pytest.raises(Mistake, match="Inverted"):
        expect_near(1.8, 3, 0.1, "the mean", mistakes=mistakes)
    with pytest.raises(Mistake, match=r"within 0\.5\.$"):
        expect_near(4, 3, 0.1, "the mean", mistakes=mistakes)


@pytest.mark.parametrize(("actual", "has_hint"), [((2, 5), True), ((2, 9), False)])
def test_expect_chain_gives_a_hint_only_if_every_statistic_matches(actual, has_hint):
    expected = {"the mean": (3, 0.1), "the sd": (5, 0.1)}
    with pytest.raises(Mistake, match="the mean") as caught:
        expect_chain(actual, expected, {"A known mistake.": (2, 5)})
    assert bool(caught.value.hint) is has_hint
