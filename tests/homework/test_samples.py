"""Each check accepts right answers, diagnoses wrong ones and rejects a lookup table."""

import importlib

import numpy as np
import pytest

from course_kit.homework import Status, list_problems
from course_kit.homework.invocation import invoke
from course_kit.homework.runner import HOME_SEED
from course_kit.homework.values import decode_value, describe_value
from instructor.authoring.starters import list_masters
from instructor.samples import judge_sample, load_samples, load_solutions

SAMPLES = load_samples()
RIGHT = [
    pytest.param(samples.problem, answer, id=f"{name}-{answer.__name__}")
    for name, samples in SAMPLES.items()
    for answer in samples.right_answers
]
WRONG = [
    pytest.param(samples.problem, answer, hint, id=f"{name}-{answer.__name__}")
    for name, samples in SAMPLES.items()
    for answer, hint in samples.wrong_answers
]
each_problem = pytest.mark.parametrize(
    "problem", [samples.problem for samples in SAMPLES.values()], ids=list(SAMPLES)
)


@pytest.mark.parametrize("name", [master.stem for master in list_masters()])
def test_every_problem_has_enough_samples(name):
    module = importlib.import_module(f"course_kit.homework.{name}")
    for problem in list_problems(module):
        samples = SAMPLES[f"{name}.{problem.name}"]
        assert len(samples.right_answers) >= 2, problem.name
        assert len(samples.wrong_answers) >= 3, problem.name


@pytest.mark.parametrize(("problem", "answer"), RIGHT)
def test_right_answer_passes_published_and_unseen_cases(problem, answer):
    verdict = judge_sample(problem, answer, as_graded=True)
    assert verdict.status is Status.PASSED, str(verdict)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("problem", "answer", "hint"), WRONG)
def test_wrong_answer_fails_with_its_hint(problem, answer, hint):
    verdict = judge_sample(problem, answer)
    assert verdict.status is Status.FAILED, str(verdict)
    assert hint in " ".join(str(verdict).split())


@each_problem
@pytest.mark.parametrize(
    "result", [None, 0, 0.5, np.nan, "text", (1, 1), [], {}], ids=repr
)
def test_constant_earns_no_points(problem, result):
    verdict = judge_sample(problem, lambda *arguments: result)
    assert (verdict.status, verdict.points) == (Status.FAILED, 0), str(verdict)


@each_problem
def test_stub_is_not_attempted(problem):
    def stub(*arguments):
        raise NotImplementedError()

    assert judge_sample(problem, stub).status is Status.NOT_ATTEMPTED


@each_problem
def test_lookup_table_earns_no_points_in_grading(problem):
    """The table is right on every published input, and repeats its last entry."""
    solution, table = load_solutions()[problem], {}

    def record_call(arguments):
        key = describe_value(arguments)
        table[key] = invoke(solution, arguments)
        return table[key]

    def look_up_call(arguments):
        if describe_value(arguments) in table:
            return invoke(solution, arguments)
        last_result = decode_value([*table.values()][-1]["result"])
        return invoke(lambda *_: last_result, arguments)

    at_home = problem.judge_answer(record_call, np.random.default_rng(HOME_SEED))
    assert at_home.status is Status.PASSED, str(at_home)
    rng = np.random.default_rng(HOME_SEED)
    graded = problem.judge_answer(look_up_call, rng, solution)
    assert graded.points == 0, f"A part has no unseen case.\n{graded}"
