"""Sample answers to homework 6."""

import math

import numpy as np
from scipy import stats

from course_kit.homework import hw6
from instructor.samples import Samples

all_succeed = Samples(hw6.check_all_succeed)


@all_succeed.right
def by_falling_factorials(t, n, m):
    return math.perm(t, m) / math.perm(n, m)


@all_succeed.right
def by_hypergeometric(t, n, m):
    return stats.hypergeom.pmf(m, n, t, m)


@all_succeed.wrong("which is biased")
def power_of_the_mean(t, n, m):
    return (t / n) ** m


@all_succeed.wrong("estimate of p, not")
def the_mean(t, n, m):
    return t / n


@all_succeed.wrong("for m = 2")
def pairs_only(t, n, m):
    return t * (t - 1) / (n * (n - 1))


@all_succeed.wrong("your trials do not")
def trials_replaced(t, n, m):
    return math.perm(t, m) / n**m


quiet_mses = Samples(hw6.check_quiet_mses)


def compute_moments(rate, n, k, *, mean=None, last=2000):
    """Return the variance and the bias of each estimator, summing over t."""
    t = np.arange(last)
    pmf = stats.poisson.pmf(t, mean or n * rate)
    estimates = np.array([(1 - k / n) ** t, np.exp(-k * t / n)])
    means = estimates @ pmf
    return (estimates - means[:, None]) ** 2 @ pmf, means - np.exp(-k * rate)


@quiet_mses.right
def by_summing(rate, n, k):
    variance, bias = compute_moments(rate, n, k)
    return variance + bias**2


@quiet_mses.right
def by_generating_function(rate, n, k):
    s, gamma = np.array([1 - k / n, math.exp(-k / n)]), math.exp(-k * rate)
    first, second = np.exp(n * rate * (s - 1)), np.exp(n * rate * (s**2 - 1))
    return tuple(second - 2 * gamma * first + gamma**2)


@quiet_mses.wrong("variance alone")
def bias_forgotten(rate, n, k):
    return compute_moments(rate, n, k)[0]


@quiet_mses.wrong("without squaring")
def bias_not_squared(rate, n, k):
    return sum(compute_moments(rate, n, k))


@quiet_mses.wrong("T adds up n periods")
def one_period(rate, n, k):
    variance, bias = compute_moments(rate, n, k, mean=rate)
    return variance + bias**2


@quiet_mses.wrong("in order")
def pair_reversed(rate, n, k):
    return by_summing(rate, n, k)[::-1]


@quiet_mses.wrong("root of the MSE")
def root_taken(rate, n, k):
    return np.sqrt(by_summing(rate, n, k))


@quiet_mses.wrong("go far enough")
def hundred_terms(rate, n, k):
    t = np.arange(100)
    errors = np.array([(1 - k / n) ** t, np.exp(-k * t / n)]) - np.exp(-k * rate)
    return errors**2 @ stats.poisson.pmf(t, n * rate)


survival = Samples(hw6.check_survival_estimate)


@survival.right
def by_formula(lifetimes, c):
    return max(1 - c / sum(lifetimes), 0) ** (len(lifetimes) - 1)


@survival.right
def by_beta_tail(lifetimes, c):
    return stats.beta.sf(c, 1, len(lifetimes) - 1, scale=lifetimes.sum())


@survival.wrong("plug-in")
def plug_in(lifetimes, c):
    return math.exp(-c / lifetimes.mean())


@survival.wrong("not a function of T")
def sample_fraction(lifetimes, c):
    return np.mean(lifetimes > c)


@survival.wrong("failing before c")
def lower_tail(lifetimes, c):
    return 1 - by_formula(lifetimes, c)


@survival.wrong("one too large")
def exponent_n(lifetimes, c):
    return max(1 - c / sum(lifetimes), 0) ** len(lifetimes)


@survival.wrong("c exceeds the total")
def no_floor(lifetimes, c):
    return (1 - c / sum(lifetimes)) ** (len(lifetimes) - 1)


simulated_rao_blackwell = Samples(hw6.check_simulated_rao_blackwell)


def average_estimator(estimator, samples):
    return np.mean([estimator(sample) for sample in samples])


@simulated_rao_blackwell.right
def by_multinomial(estimator, x, size, rng):
    return average_estimator(
        estimator, rng.multinomial(x.sum(), [1 / len(x)] * len(x), size)
    )


@simulated_rao_blackwell.right
def by_scattering_events(estimator, x, size, rng):
    periods = rng.integers(len(x), size=(size, sum(x)))
    return sum(estimator(np.bincount(row, minlength=len(x))) for row in periods) / size


@simulated_rao_blackwell.wrong("conditioning holds it fixed")
def fresh_counts(estimator, x, size, rng):
    return average_estimator(estimator, rng.poisson(x.mean(), (size, len(x))))


@simulated_rao_blackwell.wrong("conditioning holds it fixed")
def resampled(estimator, x, size, rng):
    return average_estimator(estimator, rng.choice(x, (size, len(x))))


@simulated_rao_blackwell.wrong("shuffling the counts")
def shuffled(estimator, x, size, rng):
    return average_estimator(estimator, (rng.permutation(x) for _ in range(size)))


@simulated_rao_blackwell.wrong("no period is favoured")
def observed_shares(estimator, x, size, rng):
    return average_estimator(estimator, rng.multinomial(x.sum(), x / x.sum(), size))


@simulated_rao_blackwell.wrong("equally likely")
def uniform_on_splits(estimator, x, size, rng):
    shares = rng.dirichlet(np.ones(len(x)), size)
    return average_estimator(estimator, rng.multinomial(x.sum(), shares))


@simulated_rao_blackwell.wrong("Apply it to each")
def estimator_of_the_average(estimator, x, size, rng):
    return estimator(np.full(len(x), x.mean()))


@simulated_rao_blackwell.wrong("one data set at a time")
def all_at_once(estimator, x, size, rng):
    return estimator(rng.multinomial(x.sum(), [1 / len(x)] * len(x), size))
