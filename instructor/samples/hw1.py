"""Sample answers to homework 1."""

import numpy as np
from scipy import integrate, optimize, special, stats

from course_kit.homework import hw1
from instructor.samples import Samples


def minimize_on_grid(loss, theta, density):
    search = optimize.minimize_scalar(
        lambda a: loss(theta, a) @ density, bounds=(theta[0], theta[-1])
    )
    return search.x


rates = Samples(hw1.check_rate_estimates)


@rates.right
def by_conjugacy(counts, shape, rate):
    posterior = stats.gamma(shape + sum(counts), scale=1 / (rate + len(counts)))
    return posterior.mean(), posterior.median()


@rates.right
def by_bayes_rule_on_a_grid(counts, shape, rate):
    theta = np.linspace(1e-4, 20, 40_000)
    density = stats.gamma.pdf(theta, shape, scale=1 / rate)
    density *= stats.poisson.pmf(counts, theta[:, None]).prod(axis=1)
    losses = [lambda t, a: (t - a) ** 2, lambda t, a: abs(t - a)]
    return [minimize_on_grid(loss, theta, density) for loss in losses]


@rates.wrong("takes a scale")
def rate_as_scale(counts, shape, rate):
    posterior = stats.gamma(shape + sum(counts), scale=rate + len(counts))
    return posterior.mean(), posterior.median()


@rates.wrong("second argument")
def rate_as_location(counts, shape, rate):
    posterior = stats.gamma(shape + sum(counts), rate + len(counts))
    return posterior.mean(), posterior.median()


@rates.wrong("second argument")
def scale_as_location(counts, shape, rate):
    posterior = stats.gamma(shape + sum(counts), 1 / (rate + len(counts)))
    return posterior.mean(), posterior.median()


@rates.wrong("takes a scale")
def rate_as_scale_in_the_median(*arguments):
    return by_conjugacy(*arguments)[0], rate_as_scale(*arguments)[1]


@rates.wrong("second argument")
def scale_as_location_in_the_median(*arguments):
    return by_conjugacy(*arguments)[0], scale_as_location(*arguments)[1]


@rates.wrong("second argument")
def rate_as_location_in_the_median(*arguments):
    return by_conjugacy(*arguments)[0], rate_as_location(*arguments)[1]


@rates.wrong("leaves the prior out")
def sample_mean_and_median(counts, shape, rate):
    return np.mean(counts), np.median(counts)


@rates.wrong("each year")
def one_year_only(counts, shape, rate):
    return by_conjugacy([sum(counts)], shape, rate)


@rates.wrong("the posterior median")
def swapped(counts, shape, rate):
    return by_conjugacy(counts, shape, rate)[::-1]


@rates.wrong("the posterior mode")
def mode_for_median(counts, shape, rate):
    mean = by_conjugacy(counts, shape, rate)[0]
    return mean, mean - 1 / (rate + len(counts))


stock = Samples(hw1.check_best_stock)


@stock.right
def least_quantile(demands, weights, under, over):
    p = under / (under + over)
    return np.quantile(demands, p, weights=weights, method="inverted_cdf")


@stock.right
def greatest_minimiser(demands, weights, under, over):
    def loss(a):
        return weights @ np.maximum(under * (demands - a), over * (a - demands))

    return min(sorted(demands, reverse=True), key=loss)


@stock.wrong("wrong way round")
def costs_exchanged(demands, weights, under, over):
    return least_quantile(demands, weights, over, under)


@stock.wrong("median")
def costs_ignored(demands, weights, under, over):
    return least_quantile(demands, weights, 1, 1)


@stock.wrong("increasing order")
def not_sorted(demands, weights, under, over):
    cdf = np.cumsum(weights) / np.sum(weights)
    return demands[np.searchsorted(cdf, under / (under + over))]


@stock.wrong("sum to 1")
def not_normalised(demands, weights, under, over):
    order = np.argsort(demands)
    reached = np.cumsum(weights[order]) >= under / (under + over)
    return demands[order][reached.argmax()]


@stock.wrong("index of the best stock")
def index_for_stock(demands, *arguments):
    return list(demands).index(least_quantile(demands, *arguments))


@stock.wrong("between two")
def interpolated(demands, weights, under, over):
    order = np.argsort(demands)
    cdf = np.cumsum(weights[order]) / np.sum(weights)
    return np.interp(under / (under + over), cdf, demands[order])


relative_estimates = Samples(hw1.check_relative_estimates)


@relative_estimates.right
def by_reweighting(shape, rate):
    return (shape - 2) / rate, stats.gamma.median(shape - 1, scale=1 / rate)


@relative_estimates.right
def by_search(shape, rate):
    theta = np.linspace(1e-6, 8 * shape / rate, 40_000)
    density = stats.gamma.pdf(theta, shape, scale=1 / rate)
    losses = [lambda t, a: (1 - a / t) ** 2, lambda t, a: abs(1 - a / t)]
    return [minimize_on_grid(loss, theta, density) for loss in losses]


@relative_estimates.wrong("the posterior mean")
def weight_ignored(shape, rate):
    return by_reweighting(shape + 2, rate)


@relative_estimates.wrong("square applies")
def weight_not_squared(shape, rate):
    return by_reweighting(shape + 1, rate)


@relative_estimates.wrong("the posterior median")
def plain_median(shape, rate):
    return (shape - 2) / rate, stats.gamma.median(shape, scale=1 / rate)


@relative_estimates.wrong("takes a scale")
def relative_rate_as_scale(shape, rate):
    return (shape - 2) / rate, stats.gamma.median(shape - 1, scale=rate)


@relative_estimates.wrong("second argument")
def relative_scale_as_location(shape, rate):
    return (shape - 2) / rate, stats.gamma.median(shape - 1, 1 / rate)


@relative_estimates.wrong("only once")
def weight_squared_twice(shape, rate):
    return (shape - 2) / rate, stats.gamma.median(shape - 2, scale=1 / rate)


risks = Samples(hw1.check_risks)


def compute_risk(theta, delta):
    n = len(delta) - 1
    return stats.binom.pmf(range(n + 1), n, theta) @ (delta - theta) ** 2


@risks.right
def over_data_then_prior(delta, theta, alpha, beta):
    total, _ = integrate.quad(
        lambda t: compute_risk(t, delta) * stats.beta.pdf(t, alpha, beta), 0, 1
    )
    return compute_risk(theta, delta), total


@risks.right
def over_posterior_then_data(delta, theta, alpha, beta):
    n = len(delta) - 1
    x = np.arange(n + 1)
    f = stats.binom.pmf(x, n, theta)
    mean, variance = stats.beta.stats(alpha + x, beta + n - x)
    losses = variance + (mean - delta) ** 2
    return (
        f @ (delta - f @ delta) ** 2 + (f @ delta - theta) ** 2,
        stats.betabinom.pmf(x, n, alpha, beta) @ losses,
    )


@risks.wrong("the first is the integral")
def integral_with_its_error(delta, theta, alpha, beta):
    return compute_risk(theta, delta), integrate.quad(compute_risk, 0, 1, args=(delta,))


@risks.wrong("bias")
def variance_alone(delta, theta, alpha, beta):
    f = stats.binom.pmf(range(len(delta)), len(delta) - 1, theta)
    return f @ (delta - f @ delta) ** 2, 0.0


@risks.wrong("equally likely")
def outcomes_unweighted(delta, theta, alpha, beta):
    return np.mean((delta - theta) ** 2), 0.0


@risks.wrong("one more than n")
def n_too_large(delta, theta, alpha, beta):
    f = stats.binom.pmf(range(len(delta)), len(delta), theta)
    return f @ (delta - theta) ** 2, 0.0


@risks.wrong("at the prior mean")
def prior_mean_plugged_in(delta, theta, alpha, beta):
    return compute_risk(theta, delta), compute_risk(alpha / (alpha + beta), delta)


@risks.wrong("uniform prior")
def prior_left_out(delta, theta, alpha, beta):
    return over_posterior_then_data(delta, theta, 1, 1)


plan = Samples(hw1.check_inspection_plan)


def compute_bayes_risk(n, alpha, beta, scrap, marginal=stats.betabinom.pmf):
    x = np.arange(n + 1)
    best = np.minimum(1000 * (alpha + x) / (alpha + beta + n), scrap)
    return marginal(x, n, alpha, beta) @ best


def find_cheapest_plan(costs, price):
    totals = np.array(costs) + price * np.arange(len(costs))
    return totals.argmin(), totals.min()


@plan.right
def by_prescription(alpha, beta, scrap, price):
    return find_cheapest_plan(
        [compute_bayes_risk(n, alpha, beta, scrap) for n in range(31)], price
    )


@plan.right
def by_trying_every_cutoff(alpha, beta, scrap, price):
    nodes, weights = special.roots_jacobi(20, beta - 1, alpha - 1)
    theta = (nodes + 1) / 2
    costs = []
    for n in range(31):
        ships = stats.binom.cdf(np.arange(-1, n + 1)[:, None], n, theta)
        risk = ships * 1000 * theta + (1 - ships) * scrap
        costs.append(np.average(risk, axis=1, weights=weights).min())
    return find_cheapest_plan(costs, price)


@plan.wrong("first rise")
def stops_at_first_rise(alpha, beta, scrap, price):
    costs = [compute_bayes_risk(n, alpha, beta, scrap) + price * n for n in range(31)]
    n = np.argmax(np.diff(costs) > 0)
    return n, costs[n]


@plan.wrong("depend on x")
def decides_before_looking(alpha, beta, scrap, price):
    return 0, min(1000 * alpha / (alpha + beta), scrap)


@plan.wrong("marginal")
def binomial_at_prior_mean(alpha, beta, scrap, price):
    def f(x, n, alpha, beta):
        return stats.binom.pmf(x, n, alpha / (alpha + beta))

    costs = [compute_bayes_risk(n, alpha, beta, scrap, f) for n in range(31)]
    return find_cheapest_plan(costs, price)


@plan.wrong("price of the tests")
def tests_not_charged(alpha, beta, scrap, price):
    n, total = by_prescription(alpha, beta, scrap, price)
    return n, total - n * price


@plan.wrong("stops at 29")
def thirty_left_out(alpha, beta, scrap, price):
    costs = [compute_bayes_risk(n, alpha, beta, scrap) for n in range(30)]
    return find_cheapest_plan(costs, price)


@plan.wrong("no test at all")
def always_tests(alpha, beta, scrap, price):
    costs = [compute_bayes_risk(n, alpha, beta, scrap) for n in range(1, 31)]
    return find_cheapest_plan([np.inf, *costs], price)
