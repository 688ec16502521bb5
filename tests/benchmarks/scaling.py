"""Each public function at a usual size and at ten times that, and the notebooks."""

import tracemalloc
from functools import partial

import nbformat
import numpy as np
from nbclient import NotebookClient
from scipy import stats
from traitlets.config import Config

import lecture_lib as lib
from instructor.paths import LECTURES
from instructor.samples import judge_sample, load_samples
from tests.benchmarks.course_data import TABLES
from tests.benchmarks.overhead import (
    NORMAL_CONDITIONALS,
    log_lognormal,
    measure_seconds,
    sample_gamma,
    sample_linkage,
    sample_lognormal,
)
from tests.benchmarks.problems import build_pumps
from tests.benchmarks.report import format_number, format_table
from tests.support.models import LINE, log_linkage

REPEATS = 3


def compute_asymmetric_loss(theta, a):
    return (3 if theta > a else 1) * (theta - a) ** 2


def compute_vector_loss(theta, a):
    return compute_asymmetric_loss(theta[1], a)


def sample_pumps(draw_count):
    k, log_target, _ = build_pumps(np, TABLES)
    options = {"start": np.zeros(k), "chains": 250, "vectorized": True, "rng": 1}
    return lib.metropolis_hastings(log_target, draw_count // 250, **options)


def sample_gibbs(draw_count):
    return lib.gibbs(NORMAL_CONDITIONALS, draw_count // 4, start=[0, 0], rng=1)


def sample_by_importance(draw_count):
    options = {"proposal": stats.uniform(), "vectorized": True, "rng": 1}
    return lib.importance_sample(log_linkage, draw_count, **options)


def build_draws(draw_count, theta_shape=()):
    shape = (4, draw_count // 4, *theta_shape)
    return lib.Draws(np.random.default_rng(1).normal(size=shape))


def integrate_regression(observation_count):
    rng = np.random.default_rng(1)
    x = rng.normal(size=observation_count)
    y = rng.normal(1 + x)

    def log_target(theta):
        return -((y - theta[0] - theta[1] * x) ** 2).sum() / 2

    return lib.quadrature(log_target, [LINE, LINE])


def build_model(outcome_count):
    """Bernoulli trials, with the nearest power of 2 as the number of outcomes."""
    return lib.bernoulli_trials(round(np.log2(outcome_count)))


def list_cases():
    """Yield a label, the usual size, its unit, `build(size)` and the timed `call`.

    `call` takes what `build` returns, so `int` passes the size itself.
    """
    proposal = lib.Proposal(sample_lognormal, log_lognormal)
    for label, size, call in [
        ("`metropolis_hastings`, pumps, vectorized", 20_000, sample_pumps),
        ("`metropolis_hastings`, one θ", 20_000, lambda n: sample_gamma(n // 4, None)),
        ("with `Proposal`", 20_000, lambda n: sample_gamma(n // 4, proposal)),
        ("`gibbs`", 20_000, sample_gibbs),
        ("`rejection_sample`", 20_000, sample_linkage),
        ("`importance_sample`", 20_000, sample_by_importance),
    ]:
        yield label, size, "draws", int, call
    yield "`quadrature`, k = 2, one θ", 100, "observations", int, integrate_regression
    queries = {
        "mean()": lambda posterior: posterior.mean(),
        "std()": lambda posterior: posterior.std(),
        "cov()": lambda posterior: posterior.cov(),
        "interval(0.9)": lambda posterior: posterior.interval(0.9),
        "expect(q)": lambda posterior: posterior.expect(np.sum),
        "probability(event)": lambda posterior: posterior.probability(
            lambda theta: np.sum(theta) > 2
        ),
        "summary()": lambda posterior: posterior.summary(),
    }
    for name, query in queries.items():
        yield f"`Draws.{name}`", 20_000, "draws", build_draws, query
    yield (
        "`Draws.bayes_action(loss)`, one θ",
        20_000,
        "draws",
        build_draws,
        lambda draws: draws.bayes_action(compute_asymmetric_loss),
    )
    yield (
        "the same, with a loss of a vector θ",
        20_000,
        "draws",
        partial(build_draws, theta_shape=(3,)),
        lambda draws: draws.bayes_action(compute_vector_loss),
    )
    for name, query in queries.items():
        yield f"`Quadrature.{name}`", 100, "observations", integrate_regression, query
    for label, call in [
        ("`minimal_sufficient`", lib.minimal_sufficient),
        ("`rao_blackwell`", partial(lib.rao_blackwell, lambda x: x[0], sum)),
        ("`risk`", lambda model: lib.risk(np.mean, model, 0.3)),
    ]:
        yield label, 4096, "outcomes", build_model, call


def measure_peak_bytes(function):
    tracemalloc.start()
    function()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak_bytes


def measure_scaling():
    rows = []
    for label, size, unit, build, call in list_cases():
        # A new argument each time, since results are cached on it.
        usual = min(measure_seconds(partial(call, build(size))) for _ in range(REPEATS))
        large = measure_seconds(partial(call, build(10 * size)))
        peak_megabytes = measure_peak_bytes(partial(call, build(10 * size))) / 1e6
        numbers = map(format_number, (usual, large, peak_megabytes))
        rows.append([label, f"{size:,} {unit}", *numbers])
    headings = ["Call", "Usual size", "Seconds", "Seconds at ×10", "Peak MB at ×10"]
    return format_table(headings, rows)


def measure_notebooks():
    """Run each lecture as a student does, from the start of its kernel."""
    config = Config({"KernelManager": {"transport_encryption": "auto"}})
    numbers, times = [], []
    for path in sorted(LECTURES.glob("*.ipynb")):
        client = NotebookClient(nbformat.read(path, as_version=4), config=config)
        numbers.append(int(path.name[:2]))
        times.append(format_number(measure_seconds(client.execute)))
    return format_table(["Lecture", *numbers], [["Seconds", *times]])


def measure_homework_checks():
    """Run each check as a student does, on a correct answer."""
    times = [
        measure_seconds(
            partial(judge_sample, samples.problem, samples.right_answers[0])
        )
        for samples in load_samples().values()
    ]
    return (
        f"The {len(times)} homework checks take a median of "
        f"{format_number(np.median(times))} s each on a correct answer, and the "
        f"slowest takes {format_number(max(times))} s."
    )
