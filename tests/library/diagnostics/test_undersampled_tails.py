"""Errors allow for a tail that the chains seldom enter."""

from contextlib import suppress

import numpy as np
import pytest
from scipy import stats

from lecture_lib import Draws, RandomWalk, Refusal, metropolis_hastings
from lecture_lib._core.errors import UndefinedMoment
from lecture_lib._core.target import Target
from lecture_lib.diagnostics.diagnosis import diagnose_draws
from lecture_lib.posterior.draws import SamplerDraws
from tests.studies.coverage import POSTERIORS
from tests.support import gaussian_process
from tests.support.assertions import assert_covers


def log_pareto(theta):
    return np.where(theta >= 1, -5 * np.log(theta), -np.inf)


def test_random_walk_on_power_tail_has_nominal_coverage():
    run_count, target = 300, Target(log_pareto, vectorized=True)
    options = {"start": 1.5, "proposal": RandomWalk(0.5), "vectorized": True, "rng": 1}
    chains = metropolis_hastings(
        log_pareto, 2000, chains=4 * run_count, warmup=200, check=False, **options
    )
    covered_count = 0  # a refused run counts as a miss
    for values in chains.values.reshape(run_count, 4, -1):
        diagnosis = diagnose_draws(target, values, np.random.default_rng(1))
        with suppress(Refusal):
            mean = SamplerDraws(values, diagnosis=diagnosis).mean()
            covered_count += (
                abs(mean.value - 4 / 3) < stats.norm.isf(0.025) * mean.error
            )
    assert 0.91 <= covered_count / run_count <= 0.99


def test_random_walk_on_power_tail_has_no_sd():
    options = {"start": 1.5, "proposal": RandomWalk(0.5), "vectorized": True, "rng": 1}
    with pytest.raises(UndefinedMoment, match="short steps"):
        metropolis_hastings(log_pareto, 2000, **options).std()


def test_power_tail_along_ridge_is_found_without_outlier():
    reference = POSTERIORS["heavy-tailed"]
    options = {"proposal": RandomWalk(reference.step), "vectorized": True, "rng": 1}
    chains = metropolis_hastings(
        reference.log_target,
        1000,
        start=reference.start,
        chains=40,
        check=False,
        **options,
    )
    target = Target(reference.log_target, vectorized=True)
    for values in chains.values.reshape(10, 4, -1, 2):
        (tail,) = diagnose_draws(target, values, np.random.default_rng(1)).tails
        assert tail.is_diffusive and tail.index == pytest.approx(3, abs=0.1)


def test_sd_from_draws_alone_is_refused_only_for_heavy_tail():
    rng = np.random.default_rng(1)
    for _ in range(50):
        assert_covers(Draws(rng.gamma(3, size=(4, 100))).std(), np.sqrt(3), within=0.4)
    with pytest.raises(UndefinedMoment):
        Draws(rng.standard_t(2, size=(4, 2500))).std()


@pytest.mark.parametrize("law", [stats.expon(), stats.lognorm(0.5)])
def test_sd_of_function_with_light_tail_is_seldom_refused(law):
    rng, covered_count = np.random.default_rng(1), 0
    for _ in range(100):
        with suppress(UndefinedMoment):
            sd = Draws(-law.rvs(size=(4, 100), random_state=rng)).std(
                np.negative, vectorized=True
            )
            covered_count += abs(sd.value - law.std()) < 4 * sd.error < law.std()
    assert covered_count >= 90


def test_error_is_not_widened_for_light_tail():
    options = {"start": 0, "proposal": RandomWalk(0.5), "vectorized": True, "rng": 1}
    draws = metropolis_hastings(lambda theta: -(theta**2) / 2, 1000, **options)
    assert draws.mean() == Draws(draws.values).mean()


def test_gaussian_process_amplitude_is_right_or_refused():
    draws = metropolis_hastings(
        gaussian_process.log_gaussian_process,
        600,
        start=gaussian_process.START,
        chains=16,
        vectorized=True,
        rng=1,
    )
    try:
        mean, sd = draws.mean()[1], draws.std()[1]
    except Refusal as refusal:
        assert refusal.coordinate is not None and draws.ess.min() < 400
    else:
        assert (mean.error / Draws(draws.values).mean()[1].error) > 1.4
        assert_covers(mean, gaussian_process.ALPHA_MEAN, within=0.15)
        assert_covers(sd, gaussian_process.ALPHA_SD, within=0.15)
