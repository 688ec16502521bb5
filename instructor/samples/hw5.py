"""Sample answers to homework 5."""

import math
from types import SimpleNamespace

import numpy as np

from course_kit.homework import hw5
from instructor.samples import Samples
from instructor.samples.hw4 import find_unit_eigenvector

move_probability = Samples(hw5.check_move_probability)


def compute_ratio(log_target, neighbours, current, candidate, power=1):
    J_ratio = len(neighbours[current]) / len(neighbours[candidate])
    return math.exp(log_target(candidate) - log_target(current)) * J_ratio**power


@move_probability.right
def by_ratio(*arguments):
    return min(compute_ratio(*arguments), 1)


@move_probability.right
def by_weights(log_target, neighbours, current, candidate):
    log_current, log_candidate = (
        log_target(model) - np.log(len(neighbours[model]))
        for model in (current, candidate)
    )
    return np.exp(min(log_current, log_candidate) - log_current)


@move_probability.wrong("leaving J out")
def no_J(*arguments):
    return min(compute_ratio(*arguments, power=0), 1)


@move_probability.wrong("upside down")
def J_inverted(*arguments):
    return min(compute_ratio(*arguments, power=-1), 1)


@move_probability.wrong("cannot exceed 1")
def no_minimum(*arguments):
    return compute_ratio(*arguments)


@move_probability.wrong("Subtract the logarithms")
def no_logarithms(log_target, neighbours, current, candidate):
    with np.errstate(invalid="ignore"):
        r = np.exp(log_target(candidate)) / np.exp(log_target(current))
    return min(1, r * len(neighbours[current]) / len(neighbours[candidate]))


faulty_limits = Samples(hw5.check_faulty_limits)


def add_rejections(moves):
    return moves + np.diag(1 - moves.sum(axis=1))


def build_faulty_matrices(mass, J):
    no_ratio = add_rejections(J * np.minimum(1, mass / mass[:, None]))
    moves = np.minimum(J, J.T * mass / mass[:, None])
    return no_ratio, moves / moves.sum(axis=1, keepdims=True)


@faulty_limits.right
def by_eigenvectors(mass, J):
    return [find_unit_eigenvector(P.T) for P in build_faulty_matrices(mass, J)]


@faulty_limits.right
def by_powers_and_exit_rates(mass, J):
    joint = mass[:, None] * J
    leaving = np.minimum(joint, joint.T).sum(axis=1)
    no_ratio = np.linalg.matrix_power(build_faulty_matrices(mass, J)[0], 2000)[0]
    return no_ratio, leaving / leaving.sum()


@faulty_limits.wrong("only the correct program")
def repeats_kept(mass, J):
    correct = add_rejections(np.minimum(J, J.T * mass / mass[:, None]))
    return by_eigenvectors(mass, J)[0], find_unit_eigenvector(correct.T)


@faulty_limits.wrong("the other program's")
def limits_reversed(mass, J):
    return by_eigenvectors(mass, J)[::-1]


@faulty_limits.wrong("from the left")
def right_eigenvectors(mass, J):
    return [find_unit_eigenvector(P) for P in build_faulty_matrices(mass, J)]


@faulty_limits.wrong("each row of your K")
def rejections_left_off_the_diagonal(mass, J):
    moves = J * np.minimum(1, mass / mass[:, None])
    return find_unit_eigenvector(moves.T), by_eigenvectors(mass, J)[1]


@faulty_limits.wrong("periodic")
def rows_of_powers(mass, J):
    return [np.linalg.matrix_power(P, 1000)[0] for P in build_faulty_matrices(mass, J)]


@faulty_limits.wrong("do not sum to 1")
def unit_length(mass, J):
    return [pmf / np.linalg.norm(pmf) for pmf in by_eigenvectors(mass, J)]


langevin = Samples(hw5.check_langevin_chain)


def run_langevin(
    log_target, slope, theta, s, size, rng, *, drift=None, power=1, sd=None
):
    drift, sd, path = s**2 / 2 if drift is None else drift, sd or s, []

    def log_J(destination, origin):
        return -(((destination - origin - drift * slope(origin)) / sd) ** 2) / 2

    for _ in range(size):
        candidate = rng.normal(theta + drift * slope(theta), sd)
        log_r = log_target(candidate) - log_target(theta)
        log_r += power * (log_J(theta, candidate) - log_J(candidate, theta))
        if math.log(rng.random()) < log_r:
            theta = candidate
        path.append(theta)
    return np.array(path)


@langevin.right
def step_by_step(*arguments):
    return run_langevin(*arguments)


@langevin.right
def noise_drawn_first(log_target, slope, start, s, size, rng):
    """The same move, written as one leapfrog step with a momentum."""
    chain = [start]
    for momentum, threshold in zip(
        rng.standard_normal(size), rng.exponential(size=size), strict=True
    ):
        current = chain[-1]
        half_step_momentum = momentum + s * slope(current) / 2
        candidate = current + s * half_step_momentum
        final_momentum = half_step_momentum + s * slope(candidate) / 2
        energy_change = (
            log_target(current)
            - log_target(candidate)
            + (final_momentum**2 - momentum**2) / 2
        )
        chain.append(candidate if energy_change < threshold else current)
    return chain[1:]


@langevin.wrong("leaving J out")
def langevin_without_J(*arguments):
    return run_langevin(*arguments, power=0)


@langevin.wrong("upside down")
def langevin_inverted(*arguments):
    return run_langevin(*arguments, power=-1)


@langevin.wrong("factor 1/2")
def log_J_doubled(*arguments):
    return run_langevin(*arguments, power=2)


@langevin.wrong("slope at the candidate")
def one_slope_for_both(log_target, slope, theta, s, size, rng):
    path = []
    for _ in range(size):
        gradient = slope(theta)
        (theta,) = run_langevin(log_target, lambda _, d=gradient: d, theta, s, 1, rng)
        path.append(theta)
    return path


@langevin.wrong("Leave out `start`")
def start_included(log_target, slope, start, s, size, rng):
    return [start, *run_langevin(log_target, slope, start, s, size, rng)]


@langevin.wrong("always began with `start`")
def start_at_index_zero(log_target, slope, start, s, size, rng):
    return start_included(log_target, slope, start, s, size - 1, rng)


@langevin.wrong("plain random walk")
def no_drift(*arguments):
    return run_langevin(*arguments, drift=0)


@langevin.wrong("twice what it should be")
def half_forgotten(log_target, slope, start, s, size, rng):
    return run_langevin(log_target, slope, start, s, size, rng, drift=s**2)


@langevin.wrong("s where it should have s²")
def drift_not_squared(log_target, slope, start, s, size, rng):
    return run_langevin(log_target, slope, start, s, size, rng, drift=s / 2)


@langevin.wrong("That is their variance")
def variance_as_sd(log_target, slope, start, s, size, rng):
    return run_langevin(log_target, slope, start, s, size, rng, sd=s**2)


@langevin.wrong("That is their variance")
def variance_in_the_draw_alone(log_target, slope, start, s, size, rng):
    wide = SimpleNamespace(
        normal=lambda mean, sd: rng.normal(mean, sd**2), random=rng.random
    )
    return run_langevin(log_target, slope, start, s, size, wide)


@langevin.wrong("accepting every candidate")
def never_rejects(log_target, slope, start, s, size, rng):
    chain = [start]
    for _ in range(size):
        chain.append(rng.normal(chain[-1] + s**2 / 2 * slope(chain[-1]), s))
    return chain[1:]


@langevin.wrong("must be recorded again")
def too_short(*arguments):
    chain = run_langevin(*arguments)
    return chain[1:][np.diff(chain) != 0]


@langevin.wrong("never repeats")
def runs_until_full(log_target, slope, start, s, size, rng):
    return too_short(log_target, slope, start, s, 2 * size, rng)[:size]


@langevin.wrong("logarithms throughout")
def densities_underflow(log_target, *arguments):
    with np.errstate(all="ignore"):
        return run_langevin(lambda t: np.log(np.exp(log_target(t))), *arguments)


screened_chain = Samples(hw5.check_screened_chain)


def run_delayed_acceptance(
    log_target, log_cheap, theta, s, size, rng, *, correction_power=1, fault=None
):
    log_current, path = log_target(theta), []
    for _ in range(size):
        candidate, log_u = rng.normal(theta, s), math.log(rng.random())
        first = log_cheap(candidate) - log_cheap(theta)
        if log_u < first:
            log_candidate = log_target(candidate)
            log_v = log_u if fault == "one uniform" else math.log(rng.random())
            if log_v < log_candidate - log_current - correction_power * first:
                theta = candidate
                if fault != "never updates":
                    log_current = log_candidate
            if fault == "always updates":
                log_current = log_candidate
        path.append(theta)
    return path


@screened_chain.right
def in_turn(*arguments):
    return run_delayed_acceptance(*arguments)


@screened_chain.right
def by_correction(log_target, log_cheap, start, s, size, rng):
    def is_accepted(log_ratio):
        return rng.binomial(1, math.exp(min(log_ratio, 0)))

    chain = np.full(size + 1, start)
    correction = log_target(start) - log_cheap(start)
    for i, increment in enumerate(s * rng.standard_normal(size)):
        chain[i + 1], candidate = chain[i], chain[i] + increment
        if is_accepted(log_cheap(candidate) - log_cheap(chain[i])):
            proposed = log_target(candidate) - log_cheap(candidate)
            if is_accepted(proposed - correction):
                chain[i + 1], correction = candidate, proposed
    return chain[1:]


@screened_chain.wrong("product of the two")
def counts_cheap_twice(*arguments):
    return run_delayed_acceptance(*arguments, correction_power=0)


@screened_chain.wrong("samples the cheap approximation")
def cheap_only(log_target, log_cheap, *arguments):
    return run_delayed_acceptance(log_cheap, log_cheap, *arguments)


@screened_chain.wrong("one uniform")
def one_uniform(*arguments):
    return run_delayed_acceptance(*arguments, fault="one uniform")


@screened_chain.wrong("change when θ does")
def remembers_the_start(*arguments):
    return run_delayed_acceptance(*arguments, fault="never updates")


@screened_chain.wrong("even when the second test rejects")
def remembers_the_candidate(*arguments):
    return run_delayed_acceptance(*arguments, fault="always updates")


@screened_chain.wrong("That is their variance")
def wide_steps(log_target, log_cheap, start, s, size, rng):
    return run_delayed_acceptance(log_target, log_cheap, start, s**2, size, rng)


@screened_chain.wrong("always began with `start`")
def screened_start_at_index_zero(log_target, log_cheap, start, s, size, rng):
    return [
        start,
        *run_delayed_acceptance(log_target, log_cheap, start, s, size - 1, rng),
    ]


@screened_chain.wrong("passed the first test")
def no_screen(log_target, log_cheap, *arguments):
    return run_delayed_acceptance(log_target, lambda theta: 0.0, *arguments)
