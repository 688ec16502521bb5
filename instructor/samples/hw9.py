"""Sample answers to homework 9."""

import math

import numpy as np
from numpy.polynomial import polynomial
from scipy import special, stats

from course_kit.homework import hw9
from instructor.samples import Samples

recycling = Samples(hw9.check_compute_recycled_average)


def mix_terms(q, previous, candidates, probabilities):
    terms = [
        q(state) + (p * (q(candidate) - q(state)) if p else 0)
        for state, candidate, p in zip(previous, candidates, probabilities, strict=True)
    ]
    return np.mean(terms)


@recycling.right
def recycle_by_terms(q, start, chain, candidates, log_r):
    return mix_terms(q, [start, *chain[:-1]], candidates, np.exp(log_r.clip(max=0)))


@recycling.right
def recycle_by_weights(q, start, chain, candidates, log_r):
    p = np.minimum(np.exp(log_r), 1)
    points = np.concatenate([[start], chain[:-1], candidates])
    weights = np.append(1 - p, p)
    return np.average(q(points[weights > 0]), weights=weights[weights > 0])


@recycling.wrong("before the step")
def mix_with_new_state(q, start, chain, candidates, log_r):
    return mix_terms(q, chain, candidates, np.exp(log_r.clip(max=0)))


@recycling.wrong("cannot exceed 1")
def use_ratio(q, start, chain, candidates, log_r):
    return mix_terms(q, [start, *chain[:-1]], candidates, np.exp(log_r))


@recycling.wrong("ordinary average")
def average_chain(q, start, chain, candidates, log_r):
    return q(chain).mean()


@recycling.wrong("values of q")
def mix_states(q, start, chain, candidates, log_r):
    p = np.exp(log_r.clip(max=0))
    return q(p * candidates + (1 - p) * np.append(start, chain[:-1])).mean()


@recycling.wrong("nan")
def evaluate_every_candidate(q, start, chain, candidates, log_r):
    p = np.exp(log_r.clip(max=0))
    return np.mean(p * q(candidates) + (1 - p) * q(np.append(start, chain[:-1])))


reweighting = Samples(hw9.check_reweight_draws)


@reweighting.right
def reweight_by_shifting(values, log_g0, log_g1):
    shift = np.max(log_g1 - log_g0)
    w = np.exp(log_g1 - log_g0 - shift)
    return np.average(values, weights=w), shift + np.log(w.mean())


@reweighting.right
def reweight_by_logaddexp(values, log_g0, log_g1):
    log_total = np.logaddexp.reduce(log_g1 - log_g0)
    weights = np.exp(log_g1 - log_g0 - log_total)
    return weights @ values, log_total - math.log(len(values))


@reweighting.wrong("already carry the old prior")
def omit_old_prior(values, log_g0, log_g1):
    return reweight_by_shifting(values, 0, log_g1)


@reweighting.wrong("upside down")
def invert_weights(values, log_g0, log_g1):
    return reweight_by_shifting(values, log_g1, log_g0)


@reweighting.wrong("not their sum")
def sum_weights(values, log_g0, log_g1):
    log_w = log_g1 - log_g0
    return special.softmax(log_w) @ values, special.logsumexp(log_w)


@reweighting.wrong("before you take the logarithm")
def average_logarithms(values, log_g0, log_g1):
    return special.softmax(log_g1 - log_g0) @ values, np.mean(log_g1 - log_g0)


@reweighting.wrong("nan")
def exponentiate_directly(values, log_g0, log_g1):
    w = np.exp(log_g1 - log_g0)
    return w @ values / w.sum(), np.log(w.mean())


evidence_variance = Samples(hw9.check_estimate_evidence_variance)


@evidence_variance.right
def estimate_by_simplified_formula(M, n, S):
    return M**2 * (n - 1) * (S - n) / ((S - 1) ** 2 * (S - 2))


@evidence_variance.right
def estimate_by_counting_records(M, n, S):
    both_accepted = math.comb(S - 3, n - 3) / math.comb(S - 1, n - 1)
    return M**2 * (((n - 1) / (S - 1)) ** 2 - both_accepted)


@evidence_variance.wrong("not independent")
def square_conditional_mean(M, n, S):
    return 0.0


@evidence_variance.wrong("plug-in")
def use_binomial_formula(M, n, S):
    return M**2 * (n - 1) * (S - n) / (S - 1) ** 3


@evidence_variance.wrong("large-n formula")
def use_delta_method(M, n, S):
    p = (n - 1) / (S - 1)
    return M**2 * p**2 * (1 - p) / n


@evidence_variance.wrong("by M²")
def scale_once(M, n, S):
    return estimate_by_simplified_formula(M, n, S) / M


@evidence_variance.wrong("square root")
def return_standard_error(M, n, S):
    return estimate_by_simplified_formula(M, n, S) ** 0.5


stopped_run = Samples(hw9.check_condition_acceptances)


def compute_count_masses(probabilities):
    """Return the distribution of the number accepted in each prefix of the run."""
    masses = np.zeros((len(probabilities) + 1, len(probabilities) + 2))
    masses[0, 0] = 1
    for i, p in enumerate(probabilities):
        masses[i + 1] = (1 - p) * masses[i] + p * np.roll(masses[i], 1)
    return masses


def condition_on_total(probabilities, total):
    if total == 0:
        return np.zeros(len(probabilities))
    before = compute_count_masses(probabilities)
    after = compute_count_masses(probabilities[::-1])[::-1]
    others = np.sum(before[:-1, :total] * after[1:, :total][:, ::-1], axis=1)
    return probabilities * others / before[-1, total]


@stopped_run.right
def condition_by_two_passes(probabilities, n):
    return [*condition_on_total(probabilities[:-1], n - 1), 1]


@stopped_run.right
def condition_by_complement(probabilities, n):
    def compute_mass(acceptance_probabilities):
        product = [1.0]
        for p in acceptance_probabilities:
            product = polynomial.polymul(product, [1 - p, p])
        return product[n - 1] if n <= len(product) else 0

    earlier = list(probabilities[:-1])
    rejected = [
        (1 - p) * compute_mass(earlier[:i] + earlier[i + 1 :])
        for i, p in enumerate(earlier)
    ]
    return [*(1 - np.array(rejected) / compute_mass(earlier)), 1]


@stopped_run.wrong("was certainly accepted")
def ignore_stopping(probabilities, n):
    return condition_on_total(probabilities, n)


@stopped_run.wrong("not proportional")
def rescale_probabilities(probabilities, n):
    earlier = probabilities[:-1]
    return [*((n - 1) * earlier / earlier.sum()), 1]


@stopped_run.wrong("on the candidates too")
def ignore_candidates(probabilities, n):
    S = len(probabilities)
    return [(n - 1) / (S - 1)] * (S - 1) + [1]


@stopped_run.wrong("divide by")
def omit_denominator(probabilities, n):
    earlier = probabilities[:-1]
    mass = stats.poisson_binom.pmf(n - 1, earlier)
    return [*(condition_on_total(earlier, n - 1) * mass), 1]
