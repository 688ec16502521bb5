"""The benchmark's posteriors, each written once for NumPy, JAX and PyTensor (`xp`).

Each returns k, a log density that takes one θ or a batch, and a function that gives
the exact posterior mean. All are unconstrained, as gradient samplers need, and every
sampler starts at 0. The peers' Python cannot import lecture_lib, so `tables` brings
the course's data.
"""

import math

import numpy as np


def compute_weighted_mean(log_weights, values):
    weights = np.exp(log_weights - log_weights.max())
    return weights @ values / weights.sum()


def digamma(x):
    from scipy import special  # here, so that no cold run pays for it

    return special.digamma(x)


def build_linkage(xp, tables):
    """On the logit scale."""
    first, second, third, fourth = tables["counts"]

    def log_target(theta):
        logit = theta[..., 0]
        log_p = -xp.logaddexp(0, -logit)
        log_L = first * xp.log(2 + xp.exp(log_p)) + (fourth + 1) * log_p
        return log_L + (second + third + 1) * (log_p - logit)

    grid = np.linspace(-3, 4, 701)[:, None]
    return 1, log_target, lambda: compute_weighted_mean(log_target(grid), grid)


def build_challenger(xp, tables):
    temperature, damage = np.array([tables["temperature"], tables["damage"]], float)

    def log_target(theta):
        eta = theta[..., :1] + theta[..., 1:] * temperature
        log_L = (damage * eta - xp.logaddexp(0, eta)).sum(axis=-1)
        return log_L - (theta**2).sum(axis=-1) / 200

    return 2, log_target, lambda: [11.80676, -0.185799]


def build_pumps(xp, tables):
    """On the log scale."""
    shapes, hours = np.add(tables["failures"], 1.802), np.array(tables["hours"])

    def log_target(theta):
        positive = xp.exp(theta)
        terms = shapes * theta[..., :10]
        terms = terms - positive[..., :10] * (hours + positive[..., 10:])
        return terms.sum(axis=-1) + 18.03 * theta[..., 10] - positive[..., 10]

    def compute_mean():
        log_beta = np.linspace(-3, 4, 701)
        log_rates = np.log(hours + np.exp(log_beta)[:, None])
        log_weights = 18.03 * log_beta - np.exp(log_beta) - log_rates @ shapes
        means = np.column_stack([digamma(shapes) - log_rates, log_beta])
        return compute_weighted_mean(log_weights, means)

    return 11, log_target, compute_mean


def build_skewed(xp, tables):
    """A saturated log-linear model for a 2 × 2 table of small Poisson counts."""
    counts = np.array([9.0, 2.0, 1.0, 4.0])
    design = np.array([[1.0, 0, 0, 0], [1, 1, 0, 0], [1, 0, 1, 0], [1, 1, 1, 1]])

    def log_target(theta):
        log_rates = theta @ design.T
        return (counts * log_rates - xp.exp(log_rates)).sum(axis=-1)

    return 4, log_target, lambda: np.linalg.solve(design, digamma(counts))


def build_heavy_tailed(xp, tables):
    """Five normal means, each with its σ integrated out: t's with 3 to 7 degrees."""
    rng = np.random.default_rng(11)
    groups = [rng.normal(1, 2, n) for n in range(4, 9)]
    sizes, means, variances = np.array([(g.size, g.mean(), g.var()) for g in groups]).T

    def log_target(theta):
        return -(sizes / 2 * xp.log(variances + (theta - means) ** 2)).sum(axis=-1)

    return 5, log_target, lambda: means


def build_hierarchical(xp, tables):
    """Rubin's (1981) eight schools, non-centred: standard effects, μ and log τ."""
    y = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
    s = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])

    def log_prior(mu, log_tau):  # N(0, 5²), and half-Cauchy with scale 5
        return log_tau - mu**2 / 50 - xp.log1p(xp.exp(2 * log_tau) / 25)

    def log_target(theta):
        z = theta[..., :8]
        residuals = (y - theta[..., 8:9] - xp.exp(theta[..., 9:]) * z) / s
        squares = (residuals**2 + z**2).sum(axis=-1)
        return log_prior(theta[..., 8], theta[..., 9]) - squares / 2

    def compute_mean():
        mu, log_tau = np.mgrid[-25:30:0.25, -15:7:0.05].reshape(2, -1, 1)
        variance = s**2 + np.exp(2 * log_tau)
        deviance = ((y - mu) ** 2 / variance + np.log(variance)).sum(axis=1)
        means = np.hstack([np.exp(log_tau) * (y - mu) / variance, mu, log_tau])
        return compute_weighted_mean(log_prior(mu, log_tau)[:, 0] - deviance / 2, means)

    return 10, log_target, compute_mean


def build_regression(xp, tables):
    """Twenty-nine correlated coefficients and log σ, from 120 observations."""
    rng = np.random.default_rng(12)
    X = rng.normal(size=(120, 29)) + rng.normal(size=(120, 1))
    y = rng.normal(X @ rng.normal(0, 0.5, 29))

    def log_target(theta):
        squares = ((y - theta[..., :29] @ X.T) ** 2).sum(axis=-1)
        return -120 * theta[..., 29] - squares * xp.exp(-2 * theta[..., 29]) / 2

    def compute_mean():
        fit, squares = np.linalg.lstsq(X, y)[:2]
        return np.append(fit, (np.log(squares / 2) - digamma((120 - 29) / 2)) / 2)

    return 30, log_target, compute_mean


def build_logistic(xp, tables):
    """Five coefficients with N(0, 5²) priors, from 300 binary observations."""
    rng = np.random.default_rng(13)
    X = np.column_stack([np.ones(300), rng.normal(size=(300, 4))])
    X[:, 2] += X[:, 1]
    y = 1.0 * (rng.logistic(size=300) < X @ [-1, 0.8, 0.5, -1.2, 0])

    def log_target(theta):
        eta = theta @ X.T
        log_L = (y * eta - xp.logaddexp(0, eta)).sum(axis=-1)
        return log_L - (theta**2).sum(axis=-1) / 50

    def compute_mean():  # Gauss-Hermite quadrature about the mode
        mode = np.zeros(5)
        for _ in range(20):
            p = 1 / (1 + np.exp(-X @ mode))
            covariance = np.linalg.inv(X.T * p * (1 - p) @ X + np.eye(5) / 25)
            mode += covariance @ (X.T @ (y - p) - mode / 25)
        nodes, weights = np.polynomial.hermite_e.hermegauss(6)
        indices = np.indices([6] * 5).reshape(5, -1).T
        grid = mode + nodes[indices] @ np.linalg.cholesky(covariance).T
        log_weights = (np.log(weights) + nodes**2 / 2)[indices].sum(axis=1)
        return compute_weighted_mean(log_weights + log_target(grid), grid)

    return 5, log_target, compute_mean


def build_survival(xp, tables):
    """Weibull log shape and log scale, with N(0, 2²) priors, from 40 censored lives."""
    lives = 3 * np.random.default_rng(14).weibull(1.5, 40)
    log_times, failed = np.log(np.minimum(lives, 2.5)), 1.0 * (lives < 2.5)

    def log_target(theta):
        log_shape, log_scale = theta[..., :1], theta[..., 1:]
        log_hazards = xp.exp(log_shape) * (log_times - log_scale)
        terms = failed * (log_shape + log_hazards) - xp.exp(log_hazards)
        return terms.sum(axis=-1) - (theta**2).sum(axis=-1) / 8

    def compute_mean():
        grid = np.mgrid[-2:2:0.025, -0.5:5:0.025].reshape(2, -1).T
        return compute_weighted_mean(log_target(grid), grid)

    return 2, log_target, compute_mean


def build_multinomial(xp, tables):
    """Eight cell probabilities with a uniform prior, as log ratios to the last."""
    shapes = 1.0 + np.array([31, 12, 0, 5, 2, 19, 7, 9])

    def log_target(theta):
        log_total = xp.log1p(xp.exp(theta).sum(axis=-1))
        return (shapes[:-1] * theta).sum(axis=-1) - shapes.sum() * log_total

    return 7, log_target, lambda: digamma(shapes[:-1]) - digamma(shapes[-1])


def build_random_effects(xp, tables):
    """Fifteen centred group means, μ, log τ and log σ, with flat priors on μ, τ, σ."""
    rng = np.random.default_rng(15)
    y = rng.normal(rng.normal(1, 2, (15, 1)), 1, (15, 6))
    means, within_squares = y.mean(axis=1), 6 * y.var(axis=1).sum()

    def log_target(theta):
        effects, log_tau, log_sigma = theta[..., :15], theta[..., 16], theta[..., 17]
        between = ((effects - theta[..., 15:16]) ** 2).sum(axis=-1)
        within = within_squares + 6 * ((effects - means) ** 2).sum(axis=-1)
        squares = between * xp.exp(-2 * log_tau) + within * xp.exp(-2 * log_sigma)
        return -squares / 2 - 14 * log_tau - 89 * log_sigma

    def compute_mean():
        log_tau, log_sigma = np.mgrid[-3:4:0.02, -1:1:0.02].reshape(2, -1)
        variance = np.exp(2 * log_tau) + np.exp(2 * log_sigma) / 6
        deviance = 15 * means.var() / variance + 14 * np.log(variance)
        deviance += within_squares * np.exp(-2 * log_sigma) + 150 * log_sigma
        values = np.column_stack([np.exp(2 * log_tau) / variance, log_tau, log_sigma])
        log_weights = log_tau + log_sigma - deviance / 2
        shrinkage, *log_scales = compute_weighted_mean(log_weights, values)
        return np.r_[y.mean() + shrinkage * (means - y.mean()), y.mean(), log_scales]

    return 18, log_target, compute_mean


# The four below were chosen after the sampler's tuning ended.


def build_beta_binomial(xp, tables):
    """Logit mean and log(α + β) of 20 groups of 12 trials, with N(0, 2²) priors."""
    rng = np.random.default_rng(16)
    successes = rng.binomial(12, rng.beta(2, 5, (20, 1)))
    offsets = np.arange(12.0)  # each ratio of gamma functions is a rising factorial
    success_counts = 1.0 * (successes > offsets).sum(axis=0)
    failure_counts = 1.0 * (12 - successes > offsets).sum(axis=0)

    def log_target(theta):
        total = xp.exp(theta[..., 1:])
        beta = total / (1 + xp.exp(theta[..., :1]))
        terms = success_counts * xp.log(beta * xp.exp(theta[..., :1]) + offsets)
        terms += failure_counts * xp.log(beta + offsets) - 20 * xp.log(total + offsets)
        return terms.sum(axis=-1) - (theta**2).sum(axis=-1) / 8

    def compute_mean():
        grid = np.mgrid[-4:2:0.05, -3:14:0.1].reshape(2, -1).T
        return compute_weighted_mean(log_target(grid), grid)

    return 2, log_target, compute_mean


def build_nonlinear(xp, tables):
    """Michaelis-Menten log V, log K and log σ, with N(0, 2²) priors, from 12 rates."""
    doses = np.repeat([0.25, 0.5, 1, 2, 4, 8], 2)
    rates = np.random.default_rng(17).normal(5 * doses / (2 + doses), 0.4)

    def log_target(theta):
        fitted = xp.exp(theta[..., :1]) * doses / (xp.exp(theta[..., 1:2]) + doses)
        squares = ((rates - fitted) ** 2).sum(axis=-1)
        log_L = -12 * theta[..., 2] - squares * xp.exp(-2 * theta[..., 2]) / 2
        return log_L - (theta**2).sum(axis=-1) / 8

    def compute_mean():
        grid = np.mgrid[0.5:3.5:0.02, -2:4:0.05, -2.5:1.5:0.125].reshape(3, -1).T
        return compute_weighted_mean(log_target(grid), grid)

    return 3, log_target, compute_mean


def build_covariance(xp, tables):
    """A trivariate normal's mean and precision L'L, from 25 observations.

    θ is the mean, the logs of L's diagonal, and L's lower triangle, with flat priors.
    """
    covariance = [[1, 1.2, 0.3], [1.2, 4, 1], [0.3, 1, 1]]
    noise = np.random.default_rng(18).normal(size=(25, 3))
    y = np.array([1, -1, 2]) + noise @ np.linalg.cholesky(covariance).T

    def log_target(theta):
        first, second, third = (y[:, j] - theta[..., j : j + 1] for j in range(3))
        diagonal = xp.exp(theta[..., 3:6])
        squares = (diagonal[..., :1] * first) ** 2
        squares += (theta[..., 6:7] * first + diagonal[..., 1:2] * second) ** 2
        off_diagonal = theta[..., 7:8] * first + theta[..., 8:] * second
        squares += (off_diagonal + diagonal[..., 2:] * third) ** 2
        return 25 * theta[..., 3:6].sum(axis=-1) - squares.sum(axis=-1) / 2

    def compute_mean():  # Bartlett's decomposition, with χ variables on 24 degrees
        factor = np.linalg.inv(np.linalg.cholesky(24 * np.cov(y.T)))
        log_diagonal = np.log(np.diag(factor)) + (digamma(12) + np.log(2)) / 2
        chi_mean = math.sqrt(2) * math.gamma(12.5) / math.gamma(12)
        lower = chi_mean * factor[np.tril_indices(3, -1)]
        return np.r_[y.mean(axis=0), log_diagonal, lower]

    return 9, log_target, compute_mean


def build_state_space(xp, tables):
    """A random walk's 19 levels, seen with N(0, 1) noise, and its log step size τ.

    The first level has a flat prior, and log τ is N(0, 1).
    """
    rng = np.random.default_rng(19)
    y = rng.normal(rng.normal(0, 1.5, 19).cumsum())

    def log_target(theta):
        levels, log_tau = theta[..., :19], theta[..., 19]
        steps = ((levels[..., 1:] - levels[..., :-1]) ** 2).sum(axis=-1)
        squares = ((y - levels) ** 2).sum(axis=-1) + steps * xp.exp(-2 * log_tau)
        return -(squares + log_tau**2) / 2 - 18 * log_tau

    def compute_mean():  # given τ, the levels are normal
        log_tau = np.arange(-6, 4, 0.02)
        differences = np.diff(np.eye(19), axis=0)
        penalty = differences.T @ differences
        precision = np.eye(19) + np.exp(-2 * log_tau)[:, None, None] * penalty
        levels = np.linalg.solve(precision, y)
        deviance = np.linalg.slogdet(precision)[1] - levels @ y + log_tau**2
        means = np.column_stack([levels, log_tau])
        return compute_weighted_mean(-deviance / 2 - 18 * log_tau, means)

    return 20, log_target, compute_mean


PROBLEMS = {
    "linkage": build_linkage,
    "Challenger": build_challenger,
    "pumps": build_pumps,
    "skewed": build_skewed,
    "heavy-tailed": build_heavy_tailed,
    "hierarchical": build_hierarchical,
    "regression": build_regression,
    "logistic": build_logistic,
    "survival": build_survival,
    "multinomial": build_multinomial,
    "random-effects": build_random_effects,
    "beta-binomial": build_beta_binomial,
    "nonlinear": build_nonlinear,
    "covariance": build_covariance,
    "state-space": build_state_space,
}
