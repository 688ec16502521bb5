"""The library's calls, each timed beside the least work that gives the same result."""

import subprocess
import sys
import time

import nbformat
import numpy as np
from arviz_stats.base import array_stats
from scipy import stats

import lecture_lib as lib
from instructor.paths import LECTURES, ROOT
from tests.benchmarks.report import format_number, format_table
from tests.support.models import LINE, log_challenger, log_linkage

REPEATS = 5
NORMAL_CONDITIONALS = [
    lambda theta, rng: rng.normal(0.8 * theta[1], 0.6),
    lambda theta, rng: rng.normal(0.8 * theta[0], 0.6),
]


def measure_seconds(function):
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def measure_interleaved(*functions):
    """The median time of each. They alternate, so that all run under the same load."""
    times = [list(map(measure_seconds, functions)) for _ in range(REPEATS)]
    return np.median(times, axis=0)


def load_lecture_function(name):
    """The hand-written loop, taken from the lecture itself."""
    for path in LECTURES.glob("*.ipynb"):
        for cell in nbformat.read(path, as_version=4).cells:
            if cell.cell_type == "code" and cell.source.startswith(f"def {name}("):
                exec(cell.source, namespace := {"np": np})  # noqa: S102
                return namespace[name]
    raise LookupError(f"No lecture defines {name}.")


def log_gamma(theta):
    return 2 * np.log(theta) - theta if theta > 0 else -np.inf


def sample_lognormal(theta, i, rng):
    return theta * rng.lognormal(0, 1)


def log_lognormal(candidate, theta, i):
    return -np.log(candidate) - np.log(candidate / theta) ** 2 / 2


def build_lognormal(theta, i):
    return stats.lognorm(1, scale=theta)


def sample_gamma(size, proposal, **options):
    return lib.metropolis_hastings(
        log_gamma, size, start=1, proposal=proposal, rng=1, **options
    )


def sample_linkage(size):
    h = stats.uniform()
    return lib.rejection_sample(log_linkage, size, proposal=h, vectorized=True, rng=1)


def compare_with_metropolis_loop(proposal, sample, log_density, draw_count):
    loop, rng = load_lecture_function("run_metropolis"), np.random.default_rng(1)
    return measure_interleaved(
        lambda: sample_gamma(draw_count // 4, proposal).mean(),
        lambda: loop(log_gamma, sample, log_density, 1.0, draw_count, rng),
    )


def compare_proposal(draw_count):
    functions = sample_lognormal, log_lognormal
    return compare_with_metropolis_loop(
        lib.Proposal(*functions), *functions, draw_count
    )


def compare_random_walk():
    functions = lambda theta, i, rng: rng.normal(theta, 3), lambda *_: 0
    return compare_with_metropolis_loop(lib.RandomWalk(3), *functions, 40_000)


def compare_scipy_proposal():
    rng = np.random.default_rng(1)

    def call_scipy():
        for i in range(400):
            J = build_lognormal(1.0, i)
            candidate = J.rvs(random_state=rng)
            J.logpdf(candidate), build_lognormal(candidate, i).logpdf(1.0)

    return measure_interleaved(
        lambda: sample_gamma(100, build_lognormal, warmup=0), call_scipy
    )


def compare_gibbs():
    loop, rng = load_lecture_function("run_gibbs"), np.random.default_rng(1)
    return measure_interleaved(
        lambda: lib.gibbs(NORMAL_CONDITIONALS, 10_000, start=[0, 0], rng=1).mean(),
        lambda: loop(NORMAL_CONDITIONALS, [0, 0], 40_000, rng),
    )


def compare_rejection():
    h, rng, batch_size = stats.uniform(), np.random.default_rng(1), 2**16
    batch_count = round(sample_linkage(10**6).trials.sum() / batch_size)

    def evaluate_candidates():
        for _ in range(batch_count):
            candidates = h.rvs(batch_size, random_state=rng)
            log_linkage(candidates), h.logpdf(candidates), rng.uniform(size=batch_size)

    return measure_interleaved(lambda: sample_linkage(10**6), evaluate_candidates)


def compare_imports():
    def measure_import(module):
        code = (
            "import time; started = time.perf_counter(); "
            f"import {module}; print(time.perf_counter() - started)"
        )
        return float(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT))

    modules = ["lecture_lib", "numpy"]
    return np.median([list(map(measure_import, modules)) for _ in range(9)], axis=0)


def compare_summary():
    values = np.random.default_rng(1).normal(size=(4, 50_000))

    def call_arviz():
        values.mean(), values.std(), np.quantile(values, [0.025, 0.5, 0.975])
        array_stats.ess(values), array_stats.rhat(values)
        array_stats.mcse(values), array_stats.mcse(values, method="sd")
        for p in (0.025, 0.5, 0.975):
            array_stats.mcse(values, method="quantile", prob=p)

    return measure_interleaved(lambda: lib.Draws(values).summary(), call_arviz)


def log_bivariate_normal(theta):
    return -(theta[0] ** 2 + theta[0] * theta[1] + theta[1] ** 2) / 2


def compare_quadrature_summary(log_target):
    def integrate():
        return lib.quadrature(log_target, [LINE, LINE])

    posteriors = [integrate() for _ in range(REPEATS)]
    return measure_interleaved(lambda: posteriors.pop().summary(), integrate)


def measure_overhead():
    rows = []
    for call, baseline, (seconds, baseline_seconds) in [
        ("`Proposal`, 8,000 draws", "lecture 5's loop", compare_proposal(8000)),
        ("`Proposal`, 40,000 draws", "lecture 5's loop", compare_proposal(40_000)),
        ("`RandomWalk`, 40,000 draws", "lecture 5's loop", compare_random_walk()),
        ("a scipy proposal, 400 steps", "its scipy calls", compare_scipy_proposal()),
        ("`gibbs`, 40,000 draws", "lecture 4's loop", compare_gibbs()),
        ("`rejection_sample`, 10⁶ draws", "its candidates", compare_rejection()),
        ("`Draws.summary()`, 200,000 draws", "arviz-stats", compare_summary()),
        (
            "`Quadrature.summary()`, k = 2",
            "the integration",
            compare_quadrature_summary(log_challenger),
        ),
        (
            "the same, with a one-line `log_target`",
            "the integration",
            compare_quadrature_summary(log_bivariate_normal),
        ),
        ("`import lecture_lib`", "`import numpy`", compare_imports()),
    ]:
        times = map(format_number, (seconds, baseline_seconds))
        rows.append([call, baseline, *times, f"{seconds / baseline_seconds:.2f}"])
    return format_table(["Call", "Baseline", "Seconds", "Baseline, s", "Ratio"], rows)
