"""Sample answers to homework 2."""

import math

import numpy as np
from scipy import integrate, special, stats

from course_kit.homework import hw2
from instructor.samples import Samples
from lecture_lib import Draws, Estimate

better_by = Samples(hw2.check_better_by)


@better_by.right
def average_of_indicator(draws, margin):
    indicator = draws[:, 1] > draws[:, 0] + margin
    return indicator.mean(), stats.sem(indicator)


@better_by.right
def binomial_formula(draws, margin):
    p = np.count_nonzero(np.diff(draws) > margin) / len(draws)
    return p, math.sqrt(p * (1 - p) / len(draws))


@better_by.right
def by_the_library(draws, margin):
    wins = Draws.from_chain(draws[:, 1] - draws[:, 0])
    estimate = wins.probability(lambda gain: gain > margin, vectorized=True)
    return estimate.value, estimate.error


@better_by.right
def as_an_estimate(draws, margin):
    return Estimate(*binomial_formula(draws, margin))


@better_by.wrong("you averaged is an indicator")
def error_of_the_difference(draws, margin):
    return binomial_formula(draws, margin)[0], stats.sem(draws[:, 1] - draws[:, 0])


@better_by.wrong("wrong way round")
def columns_exchanged(draws, margin):
    return binomial_formula(draws[:, ::-1], margin)


@better_by.wrong("margin")
def margin_ignored(draws, margin):
    return binomial_formula(draws, 0)


@better_by.wrong("one indicator")
def deviation_for_error(draws, margin):
    p, error = binomial_formula(draws, margin)
    return p, error * math.sqrt(len(draws))


@better_by.wrong("square root")
def variance_for_error(draws, margin):
    p, error = binomial_formula(draws, margin)
    return p, error**2


@better_by.wrong("rows")
def both_columns_counted(draws, margin):
    p, _ = binomial_formula(draws, margin)
    return p, math.sqrt(p * (1 - p) / draws.size)


draws_needed = Samples(hw2.check_draws_needed)


@draws_needed.right
def by_formula(pilot, tolerance, confidence):
    z = stats.norm.ppf((1 + confidence) / 2)
    return math.ceil((z * np.std(pilot, ddof=1) / tolerance) ** 2)


@draws_needed.right
def by_counting_up(pilot, tolerance, confidence):
    n = np.arange(1, 200_000)
    coverage = special.erf(tolerance * np.sqrt(n / 2) / pilot.std())
    return n[coverage >= confidence][0]


@draws_needed.wrong("both tails")
def one_sided(pilot, tolerance, confidence):
    return by_formula(pilot, tolerance, 2 * confidence - 1)


@draws_needed.wrong("1.96")
def always_95(pilot, tolerance, confidence):
    return by_formula(pilot, tolerance, 0.95)


@draws_needed.wrong("√n")
def not_squared(pilot, tolerance, confidence):
    return math.ceil(math.sqrt(by_formula(pilot, tolerance, confidence)))


@draws_needed.wrong("variance where")
def variance_for_deviation(pilot, tolerance, confidence):
    return by_formula(pilot * pilot.std(), tolerance, confidence)


@draws_needed.wrong("Round up")
def rounded_down(pilot, tolerance, confidence):
    return by_formula(pilot, tolerance, confidence) - 1


lighthouse = Samples(hw2.check_lighthouse)


@lighthouse.right
def by_logarithms(flashes, grid, distribution=stats.cauchy, prior_sd=3.0):
    log_likelihood = distribution.logpdf(flashes, grid[:, None]).sum(axis=1)
    return special.softmax(log_likelihood + stats.norm.logpdf(grid, 0, prior_sd))


@lighthouse.right
def one_flash_at_a_time(flashes, grid):
    mass = np.exp(-(grid**2) / 18)
    for x in flashes:
        mass /= 1 + (x - grid) ** 2
        mass /= mass.sum()
    return mass


@lighthouse.wrong("logarithms")
def product_of_densities(flashes, grid):
    mass = stats.cauchy.pdf(flashes, grid[:, None]).prod(axis=1)
    mass *= stats.norm.pdf(grid, 0, 3)
    with np.errstate(invalid="ignore"):
        return mass / mass.sum()


@lighthouse.wrong("a density")
def density_for_mass(flashes, grid):
    return by_logarithms(flashes, grid) / (grid[1] - grid[0])


@lighthouse.wrong("prior left out")
def flat_prior(flashes, grid):
    return by_logarithms(flashes, grid, prior_sd=1e6)


@lighthouse.wrong("standard deviation, 3")
def prior_variance_as_scale(flashes, grid):
    return by_logarithms(flashes, grid, prior_sd=9)


@lighthouse.wrong("normal likelihood")
def normal_flashes(flashes, grid):
    return by_logarithms(flashes, grid, distribution=stats.norm)


chance_of_best = Samples(hw2.check_chance_of_best)


def simulate_win_rates(a, b, n, rng, winner=np.argmax):
    winners = winner(rng.beta(a, b, (n, len(a))), axis=1)
    return np.bincount(winners, minlength=len(a)) / n


@chance_of_best.right
def by_simulation(successes, trials, error, rng):
    n = math.ceil(0.25 / error**2)
    return simulate_win_rates(1 + successes, 1 + trials - successes, n, rng)


@chance_of_best.right
def with_a_generous_minimum(successes, trials, error, rng):
    return by_simulation(successes, trials, min(error, 0.004), rng)


@chance_of_best.right
def by_one_integral(successes, trials, error, rng):
    theta = np.linspace(1e-9, 1, 401)[:, None]
    posteriors = stats.beta(1 + successes, 1 + trials - successes)
    log_cdf = np.log(posteriors.cdf(theta) + 1e-300)
    others_below = np.exp(log_cdf.sum(axis=1, keepdims=True) - log_cdf)
    return integrate.simpson(posteriors.pdf(theta) * others_below, theta, axis=0)


@chance_of_best.wrong("smallest")
def lowest_wins(successes, trials, error, rng):
    return simulate_win_rates(
        1 + successes, 1 + trials - successes, 40_000, rng, np.argmin
    )


@chance_of_best.wrong("failures")
def trials_for_failures(successes, trials, error, rng):
    return simulate_win_rates(1 + successes, 1 + trials, 40_000, rng)


@chance_of_best.wrong("uniform prior")
def no_prior(successes, trials, error, rng):
    return simulate_win_rates(successes, trials - successes, 40_000, rng)


@chance_of_best.wrong("enough draws")
def hundred_draws(successes, trials, error, rng):
    return by_simulation(successes, trials, 0.05, rng)


@chance_of_best.wrong("enough draws")
def ten_thousand_draws(successes, trials, error, rng):
    return simulate_win_rates(1 + successes, 1 + trials - successes, 10_000, rng)


@chance_of_best.wrong("whatever `error` is")
def fifty_thousand_draws(successes, trials, error, rng):
    return simulate_win_rates(1 + successes, 1 + trials - successes, 50_000, rng)


@chance_of_best.wrong("sum to")
def each_against_the_means(successes, trials, error, rng):
    posteriors = stats.beta(1 + successes, 1 + trials - successes)
    return posteriors.sf(posteriors.mean().max())


weighted_estimate = Samples(hw2.check_weighted_estimate)


@weighted_estimate.right
def by_linearising(draws, weights):
    a = np.average(draws, weights=weights)
    return a, stats.sem(weights * (draws - a)) / weights.mean()


@weighted_estimate.right
def by_jackknife(draws, weights):
    numerator, denominator = weights @ draws, weights.sum()
    without_one = (numerator - weights * draws) / (denominator - weights)
    return numerator / denominator, without_one.std() * math.sqrt(len(draws) - 1)


@weighted_estimate.wrong("without the weights")
def plain_average(draws, weights):
    return draws.mean(), stats.sem(draws)


@weighted_estimate.wrong("sum of the weights")
def numerator_alone(draws, weights):
    return np.mean(weights * draws), stats.sem(weights * draws)


@weighted_estimate.wrong("plain average")
def plain_error(draws, weights):
    return np.average(draws, weights=weights), stats.sem(draws)


@weighted_estimate.wrong("denominator as a constant")
def denominator_fixed(draws, weights):
    a = np.average(draws, weights=weights)
    return a, stats.sem(weights * draws) / weights.mean()


@weighted_estimate.wrong("does not tend to 1")
def denominator_dropped(draws, weights):
    a, error = by_linearising(draws, weights)
    return a, error * weights.mean()


@weighted_estimate.wrong("as independent")
def covariance_ignored(draws, weights):
    a = np.average(draws, weights=weights)
    error = math.hypot(stats.sem(weights * draws), a * stats.sem(weights))
    return a, error / weights.mean()
