"""Sample answers to homework 7."""

import math

import numpy as np
from scipy import integrate, special, stats

from course_kit.homework import hw7
from instructor.samples import Samples

PRIOR_SD = np.array([0.8, 1.5])


def build_weibull(theta):
    shape, scale = np.exp(theta).T
    return stats.weibull_min(shape, scale=scale)


def log_prior(theta, sd=PRIOR_SD):
    return stats.norm.logpdf(theta, [0, 3], sd).sum()


def log_likelihood(theta, distance, failed, survivor="logsf"):
    weibull = build_weibull(theta)
    survivors = getattr(weibull, survivor)(distance[~failed])
    return weibull.logpdf(distance[failed]).sum() + survivors.sum()


log_posterior = Samples(hw7.check_log_posterior)


@log_posterior.right
def by_scipy(theta, distance, failed):
    return log_likelihood(theta, distance, failed) + log_prior(theta)


@log_posterior.right
def by_hazards(theta, distance, failed):
    z = math.exp(theta[0]) * (np.log(distance) - theta[1])
    prior = (theta[0] / 0.8) ** 2 + ((theta[1] - 3) / 1.5) ** 2
    return failed @ (theta[0] + z) - np.exp(z).sum() - prior / 2


@log_posterior.wrong("every unit as a failure")
def all_failed(theta, distance, failed):
    return log_likelihood(theta, distance, failed, "logpdf") + log_prior(theta)


@log_posterior.wrong("left out the survivors")
def survivors_dropped(theta, distance, failed):
    return by_scipy(theta, distance[failed], failed[failed])


@log_posterior.wrong("1 − S(x)")
def wrong_tail(theta, distance, failed):
    return log_likelihood(theta, distance, failed, "logcdf") + log_prior(theta)


@log_posterior.wrong("Add the log prior")
def no_prior(theta, distance, failed):
    return log_likelihood(theta, distance, failed)


@log_posterior.wrong("variances as standard deviations")
def variance_as_sd(theta, distance, failed):
    return log_likelihood(theta, distance, failed) + log_prior(theta, PRIOR_SD**2)


@log_posterior.wrong("standard deviations as variances")
def sd_as_variance(theta, distance, failed):
    return log_likelihood(theta, distance, failed) + log_prior(theta, PRIOR_SD**0.5)


@log_posterior.wrong("added a Jacobian")
def needless_jacobian(theta, distance, failed):
    return by_scipy(theta, distance, failed) + theta.sum()


@log_posterior.wrong("working with logarithms")
def logarithm_last(theta, distance, failed):
    factors = np.where(
        failed, build_weibull(theta).pdf(distance), build_weibull(theta).sf(distance)
    )
    with np.errstate(divide="ignore"):
        return np.log(factors.prod()) + log_prior(theta)


prediction = Samples(hw7.check_failure_probability)


def compute_failure_probability(theta, a):
    return 1 - math.exp(-((a / math.exp(theta[1])) ** math.exp(theta[0])))


@prediction.right
def one_theta_at_a_time(posterior, a):
    return posterior.expect(lambda theta: compute_failure_probability(theta, a)).value


@prediction.right
def in_batches(posterior, a):
    def compute_survival(thetas):
        shape, scale = np.exp(thetas.T)
        return stats.weibull_min.sf(a, shape, scale=scale)

    return 1 - posterior.expect(compute_survival, vectorized=True).value


@prediction.wrong("posterior mean of θ")
def at_mean_theta(posterior, a):
    return compute_failure_probability(posterior.mean().value, a)


@prediction.wrong("posterior means of β and η")
def at_mean_parameters(posterior, a):
    means = [posterior.expect(lambda t, j=j: math.exp(t[j])).value for j in (0, 1)]
    return compute_failure_probability(np.log(means), a)


@prediction.wrong("θ holds logarithms")
def logarithms_as_parameters(posterior, a):
    return posterior.expect(lambda t: 1 - math.exp(-((a / t[1]) ** t[0]))).value


@prediction.wrong("of surviving")
def survival(posterior, a):
    return 1 - in_batches(posterior, a)


cost = Samples(hw7.check_cost_rate)


def compute_unit_cost(thetas, a, planned, breakdown):
    weibull = build_weibull(thetas)
    return planned * weibull.sf(a) + breakdown * weibull.cdf(a)


@cost.right
def by_integrating(thetas, a, planned, breakdown):
    shape, scale = np.exp(thetas).T
    covered, _ = integrate.quad_vec(lambda x: np.exp(-((x / scale) ** shape)), 0, a)
    return compute_unit_cost(thetas, a, planned, breakdown) / covered


@cost.right
def by_incomplete_gamma(thetas, a, planned, breakdown):
    shape, scale = np.exp(thetas).T
    weibull = build_weibull(thetas)
    covered = weibull.mean() * special.gammainc(1 / shape, (a / scale) ** shape)
    return (planned + (breakdown - planned) * weibull.cdf(a)) / covered


@cost.wrong("divided by a")
def every_unit_reaches_a(thetas, a, planned, breakdown):
    return compute_unit_cost(thetas, a, planned, breakdown) / a


@cost.wrong("the mean life")
def divides_by_mean_life(thetas, a, planned, breakdown):
    return (
        compute_unit_cost(thetas, a, planned, breakdown) / build_weibull(thetas).mean()
    )


@cost.wrong("wrong way round")
def costs_swapped(thetas, a, planned, breakdown):
    return by_integrating(thetas, a, breakdown, planned)


@cost.wrong("both costs")
def costs_added(thetas, a, planned, breakdown):
    return by_integrating(thetas, a, planned, planned + breakdown)


@cost.wrong("only the units that fail")
def survivors_cover_nothing(thetas, a, planned, breakdown):
    covered = [build_weibull(row).expect(ub=a) for row in thetas]
    return compute_unit_cost(thetas, a, planned, breakdown) / covered


@cost.wrong("Multiply that back in")
def gamma_forgotten(thetas, *arguments):
    shape = np.exp(thetas[:, 0])
    return by_incomplete_gamma(thetas, *arguments) * special.gamma(1 / shape)


@cost.wrong("the factor 1/β")
def substitution_unfinished(thetas, *arguments):
    return by_incomplete_gamma(thetas, *arguments) / np.exp(thetas[:, 0])


@cost.wrong("cost of one unit")
def not_a_rate(thetas, a, planned, breakdown):
    return compute_unit_cost(thetas, a, planned, breakdown)


decision = Samples(hw7.check_decide)


def compute_mean(posterior, q):
    return posterior.expect(q, vectorized=True).value


def compute_expected_losses(posterior, loss, actions):
    return [compute_mean(posterior, lambda t, a=a: loss(t, a)) for a in actions]


@decision.right
def by_two_expectations(posterior, loss, actions):
    losses = compute_expected_losses(posterior, loss, actions)
    informed = compute_mean(
        posterior, lambda t: np.min([loss(t, a) for a in actions], axis=0)
    )
    return actions[np.argmin(losses)], min(losses), min(losses) - informed


@decision.right
def by_expected_regret(posterior, loss, actions):
    least, best = min(
        zip(compute_expected_losses(posterior, loss, actions), actions, strict=True)
    )

    def compute_regret(thetas):
        return np.maximum.reduce(
            [loss(thetas, best) - loss(thetas, a) for a in actions]
        )

    return best, least, compute_mean(posterior, compute_regret)


@decision.right
def no_batches(posterior, loss, actions):
    losses = [posterior.expect(lambda t, a=a: loss(t, a)).value for a in actions]
    informed = posterior.expect(lambda t: min(loss(t, a) for a in actions)).value
    return actions[np.argmin(losses)], min(losses), min(losses) - informed


@decision.wrong("at its posterior mean")
def plugs_in_the_mean(posterior, loss, actions):
    theta = posterior.mean().value
    best = min(actions, key=lambda a: loss(theta, a))
    return best, loss(theta, best), 0.0


@decision.wrong("largest expected loss")
def maximises(posterior, loss, actions):
    losses = compute_expected_losses(posterior, loss, actions)
    return actions[np.argmax(losses)], max(losses), 0.0


@decision.wrong("index in the list")
def index_for_action(posterior, loss, actions):
    best, *rest = by_two_expectations(posterior, loss, actions)
    return actions.index(best), *rest


@decision.wrong("would remain")
def remaining_loss(posterior, loss, actions):
    best, least, worth = by_two_expectations(posterior, loss, actions)
    return best, least, least - worth


@decision.wrong("wrong way round")
def negative_worth(posterior, loss, actions):
    best, least, worth = by_two_expectations(posterior, loss, actions)
    return best, least, -worth


@decision.wrong("outside the expectation")
def minimum_outside(posterior, loss, actions):
    best, least, _ = by_two_expectations(posterior, loss, actions)
    return best, least, least - min(compute_expected_losses(posterior, loss, actions))
