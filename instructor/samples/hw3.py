"""Sample answers to homework 3."""

import math

import numpy as np
from scipy import optimize, stats

from course_kit.homework import hw3
from instructor.samples import Samples

Z_NORMAL = math.sqrt(2 * math.pi)

envelope = Samples(hw3.check_cauchy_envelope)


def compute_ratio(theta_squared, s):
    return math.pi * (s + theta_squared / s) * math.exp(-theta_squared / 2)


@envelope.right
def by_calculus(s):
    M = compute_ratio(max(2 - s**2, 0), s)
    return M, Z_NORMAL / M


@envelope.right
def by_grid_search(s):
    theta, step = np.linspace(-9, 9, 3601, retstep=True)
    Lg = np.exp(-(theta**2) / 2)
    M = np.max(Lg / stats.cauchy.pdf(theta, scale=s))
    return M, Lg.sum() * step / M


@envelope.wrong("ratio at θ = 0")
def always_at_zero(s):
    return compute_ratio(0, s), Z_NORMAL / compute_ratio(0, s)


@envelope.wrong("is real")
def never_at_zero(s):
    return compute_ratio(2 - s**2, s), Z_NORMAL / compute_ratio(2 - s**2, s)


@envelope.wrong("normalised")
def normalised_target(s):
    M, acceptance = by_calculus(s)
    return M / Z_NORMAL, acceptance


@envelope.wrong("Z = 1")
def z_forgotten(s):
    M, _ = by_calculus(s)
    return M, 1 / M


def sample_until_accepted(size, propose, is_accepted):
    """Run `size` rejection loops as arrays."""
    draws, trials = np.zeros(size), np.zeros(size, dtype=int)
    pending = np.arange(size)
    while pending.size:
        draws[pending] = candidates = propose(pending.size)
        trials[pending] += 1
        pending = pending[~is_accepted(candidates)]
    return draws, trials


discrete_rejection = Samples(hw3.check_discrete_rejection)


def sample_with_acceptance(acceptance, h, size, rng):
    return sample_until_accepted(
        size,
        lambda m: rng.choice(len(h), m, p=h),
        lambda theta: rng.random(len(theta)) < acceptance[theta],
    )


@discrete_rejection.right
def vectorized(Lg, h, size, rng):
    return sample_with_acceptance(Lg / (np.max(Lg / h) * h), h, size, rng)


@discrete_rejection.right
def from_one_long_stream(Lg, h, size, rng):
    M = max(Lg / h)
    m = int(2 * size * M / Lg.sum())
    candidates = np.searchsorted(np.cumsum(h), rng.random(m))
    accepted = np.flatnonzero(rng.uniform(0, M * h[candidates]) < Lg[candidates])[:size]
    return list(candidates[accepted]), list(np.diff(accepted, prepend=-1))


@discrete_rejection.wrong("leaving h out")
def h_left_out(Lg, h, size, rng):
    return sample_with_acceptance(Lg / Lg.max(), h, size, rng)


@discrete_rejection.wrong("too low")
def largest_lg_as_m(Lg, h, size, rng):
    return sample_with_acceptance(Lg / (Lg.max() * h), h, size, rng)


@discrete_rejection.wrong("wrong way round")
def inequality_reversed(Lg, h, size, rng):
    return sample_with_acceptance(1 - Lg / (np.max(Lg / h) * h), h, size, rng)


@discrete_rejection.wrong("least M")
def loose_m(Lg, h, size, rng):
    return sample_with_acceptance(Lg / (Lg.max() / h.min() * h), h, size, rng)


@discrete_rejection.wrong("accepted candidate too")
def counts_failures(Lg, h, size, rng):
    draws, trials = vectorized(Lg, h, size, rng)
    return draws, trials - 1


@discrete_rejection.wrong("afresh")
def counter_never_reset(Lg, h, size, rng):
    draws, trials = vectorized(Lg, h, size, rng)
    return draws, trials.cumsum()


squeeze_draws = Samples(hw3.check_squeeze_draws)


def sample_sequentially(size, propose, is_accepted):
    draws = []
    while len(draws) < size:
        if is_accepted(theta := propose()):
            draws.append(theta)
    return draws


@squeeze_draws.right
def short_circuit(propose, envelope, squeeze, Lg, size, rng):
    def is_accepted(theta):
        height = rng.random() * envelope(theta)
        return height < squeeze(theta) or height < Lg(theta)

    return sample_sequentially(size, propose, is_accepted)


@squeeze_draws.right
def in_batches(propose, envelope, squeeze, Lg, size, rng):
    draws = np.array([])
    while len(draws) < size:
        theta = np.array([propose() for _ in range(size)])
        height = rng.uniform(0, envelope(theta))
        accepted = height < squeeze(theta)
        accepted[~accepted] = height[~accepted] < Lg(theta[~accepted])
        draws = np.append(draws, theta[accepted])
    return draws[:size]


@squeeze_draws.wrong("same U")
def second_uniform(propose, envelope, squeeze, Lg, size, rng):
    def is_accepted(theta):
        return any(rng.random() * envelope(theta) < f(theta) for f in (squeeze, Lg))

    return sample_sequentially(size, propose, is_accepted)


@squeeze_draws.wrong("can only accept")
def squeeze_rejects(propose, envelope, squeeze, Lg, size, rng):
    return short_circuit(propose, envelope, squeeze, squeeze, size, rng)


@squeeze_draws.wrong("only when the squeeze")
def squeeze_unused(propose, envelope, squeeze, Lg, size, rng):
    return short_circuit(propose, envelope, lambda theta: 0, Lg, size, rng)


@squeeze_draws.wrong("new candidate")
def keeps_every_candidate(propose, envelope, squeeze, Lg, size, rng):
    return sample_sequentially(size, propose, lambda theta: True)


@squeeze_draws.wrong("without returning")
def never_accepts(propose, envelope, squeeze, Lg, size, rng):
    return sample_sequentially(size, propose, lambda theta: envelope(theta) < Lg(theta))


tail = Samples(hw3.check_tail_draws)


def compute_optimal_rate(c):
    return (c + math.sqrt(c**2 + 4)) / 2


def sample_exponential_envelope(c, size, rng, rate, scale):
    return sample_until_accepted(
        size,
        lambda m: c + rng.exponential(scale, m),
        lambda theta: rng.random(len(theta)) < np.exp(-((theta - rate) ** 2) / 2),
    )


@tail.right
def with_the_ratio_simplified(c, size, rng):
    return sample_exponential_envelope(
        c, size, rng, compute_optimal_rate(c), 1 / compute_optimal_rate(c)
    )


@tail.right
def on_the_log_scale(c, size, rng):
    def log_ratio(theta, rate):
        return -(theta**2) / 2 - math.log(rate) + rate * (theta - c)

    rate = optimize.minimize_scalar(lambda r: log_ratio(r, r), bounds=(c, c + 2)).x
    log_M = log_ratio(rate, rate)
    return sample_until_accepted(
        size,
        lambda m: stats.expon.rvs(c, 1 / rate, m, random_state=rng),
        lambda theta: (
            -rng.exponential(size=len(theta)) < log_ratio(theta, rate) - log_M
        ),
    )


@tail.wrong("takes the scale")
def rate_as_scale(c, size, rng):
    return sample_exponential_envelope(
        c, size, rng, compute_optimal_rate(c), compute_optimal_rate(c)
    )


@tail.wrong("λ = c")
def tangent_at_c(c, size, rng):
    return sample_exponential_envelope(c, size, rng, c, 1 / c)


@tail.wrong("N(0, 1) as h")
def waits_for_a_large_normal(c, size, rng):
    return sample_until_accepted(size, rng.standard_normal, lambda theta: theta > c)


@tail.wrong("logarithms")
def without_logarithms(c, size, rng):
    rate = compute_optimal_rate(c)

    def Lg_over_h(theta):
        return np.exp(-(theta**2) / 2) / (rate * np.exp(-rate * (theta - c)))

    M = Lg_over_h(rate)
    draws = []
    while len(draws) < size:
        trials = 1
        while M * rng.random() >= Lg_over_h(theta := c + rng.exponential(1 / rate)):
            trials += 1
        draws.append((theta, trials))
    return np.transpose(draws)


staircase = Samples(hw3.check_staircase_draws)


def sample_staircase_envelope(Lg, knots, size, rng, heights, areas):
    draws = np.array([])
    while len(draws) < size:
        step = rng.choice(len(areas), size, p=areas / areas.sum())
        theta = rng.uniform(knots[step], knots[step + 1])
        draws = np.append(draws, theta[rng.random(size) * heights[step] < Lg(theta)])
    return draws[:size]


@staircase.right
def step_then_point(Lg, knots, size, rng):
    heights = Lg(knots[:-1])
    return sample_staircase_envelope(
        Lg, knots, size, rng, heights, heights * np.diff(knots)
    )


@staircase.right
def by_inverting_h(Lg, knots, size, rng):
    heights = np.array([Lg(knot) for knot in knots])
    area = np.append(0, np.cumsum(heights[:-1] * np.diff(knots)))
    return sample_until_accepted(
        size,
        lambda m: np.interp(rng.uniform(0, area[-1], m), area, knots),
        lambda theta: (
            rng.uniform(0, heights[np.digitize(theta, knots) - 1]) < Lg(theta)
        ),
    )[0]


@staircase.wrong("width")
def widths_forgotten(Lg, knots, size, rng):
    return sample_staircase_envelope(
        Lg, knots, size, rng, Lg(knots[:-1]), Lg(knots[:-1])
    )


@staircase.wrong("right-hand end")
def steps_too_low(Lg, knots, size, rng):
    heights = Lg(knots[1:])
    return sample_staircase_envelope(
        Lg, knots, size, rng, heights, heights * np.diff(knots)
    )


@staircase.wrong("choose the step again")
def retries_on_the_same_step(Lg, knots, size, rng):
    areas = Lg(knots[:-1]) * np.diff(knots)
    counts = rng.multinomial(size, areas / areas.sum())
    draws = [
        step_then_point(Lg, knots[j : j + 2], n, rng) for j, n in enumerate(counts)
    ]
    return rng.permutation(np.concatenate(draws))


@staircase.wrong("every candidate")
def never_rejects(Lg, knots, size, rng):
    areas = Lg(knots[:-1]) * np.diff(knots)
    return sample_staircase_envelope(Lg, knots, size, rng, 0 * areas, areas)


@staircase.wrong("one flat")
def one_step_only(Lg, knots, size, rng):
    return step_then_point(Lg, knots[[0, -1]], size, rng)
