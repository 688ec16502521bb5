"""What a student sees from a check at home."""

import math
import numbers
import signal
import sys
import warnings
from fractions import Fraction
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from course_kit.homework import (
    Case,
    Field,
    MonitoredFunction,
    MonitoredRng,
    Status,
    assert_all_passed,
    expect_results,
    expect_tuples,
    problem,
)
from course_kit.homework.errors import Cause, LimitExceeded
from course_kit.homework.invocation import invoke
from course_kit.homework.runner import NotPassed
from lecture_lib import Estimate


@pytest.fixture
def check():
    @problem({"the result": 2})
    def check_doubled(answer, rng):
        x = np.array([1.0, 3.0])
        case = Case((x,), 2 * x, {"You squared it.": x**2})
        expect_results(answer, "the result", [case], [])
        return "Well doubled."

    return check_doubled


@pytest.fixture
def check_pair():
    @problem({"the sum": 1, "the product": 3})
    def check_sum_and_product(answer, rng):
        fields = {name: Field(name, f"the {name}") for name in ("sum", "product")}
        expect_tuples(answer, fields, [Case((2, 5), (7, 10))], [])
        return "Both are right."

    return check_sum_and_product


@pytest.fixture
def read_output(capsys):
    def read_stdout():
        stdout, stderr = capsys.readouterr()
        assert stderr == ""
        return " ".join(stdout.split())

    return read_stdout


def stub(x):
    raise NotImplementedError()


def test_pass_prints_its_points_and_returns_nothing(check, read_output):
    assert check(lambda x: x + x) is None
    assert read_output() == "✓ Passed. 2 of 2 points. Well doubled."


def test_stub_is_named_when_another_answer_calls_it(check, read_output):
    check(lambda x: 2 * stub(x))
    assert read_output().startswith("○ Not attempted. In `stub`,")


def test_failure_shows_the_input_the_result_and_the_expected_value(check, read_output):
    def double(values):
        return values + 2

    check(double)
    assert read_output() == (
        "✗ Not right yet. 0 of 2 points. ✗ the result: 0 of 2 For the result you have "
        "[3, 5], where the check expected [2, 6]. The call was double(values=[1, 3])."
    )


@pytest.mark.parametrize(
    ("answer", "expected_text"),
    [
        (lambda x: x**2, "You squared it."),
        (lambda x: None, "returned None"),
        (lambda x: 2.0, "shape (2,), but it is one number"),
        (lambda x: 2 * x[:, None], "shape (2,), but it has shape (2, 1)"),
        (lambda x: [x, 1], "shape (2,), but it is [[1, 3], 1]"),
        (lambda x: x * np.inf, "a nan or an infinity"),
        (lambda x: 2 * x + 1j, "complex"),
        (lambda x: (2 * v for v in x), "a generator"),
        (lambda x: x.mean, "brackets that call it"),
        (lambda x: np.zeros(2_000_000), "an array of shape (2000000,)"),
        (lambda x: numbers.Real.__float__(x), "raised NotImplementedError"),
        (lambda x: math.exp(1000 * x[0]), "working with logarithms"),
        (lambda x: x[5], "IndexError: index 5 is out of bounds"),
        (lambda x: np.linalg.inv(x), "np.linalg.inv(x)"),
        (lambda x: sys.exit(), "SystemExit"),
        (lambda: 0, "takes 0 positional arguments"),
        (0.5, "not callable"),
    ],
)
def test_invalid_answer_gets_a_specific_message(
    check, read_output, answer, expected_text
):
    check(answer)
    assert check.get_latest_verdict().status is Status.FAILED
    assert expected_text in read_output()


@pytest.mark.parametrize(
    "answer",
    [
        lambda x: np.sort(np.linalg.eigvals([[4, 2], [2, 4]])) + 1e-15j,
        lambda x: np.multiply(x, 2, out=x),
        lambda x: [Fraction(2), 6],
        lambda x: range(2, 7, 4),
        lambda x: (Estimate(2.0, 0.1), Estimate(6.0, 0.1)),
        lambda x: [Estimate(2.0, 0.1), Estimate(6.0, 0.1)],
    ],
    ids=["complex", "in place", "fraction", "range", "estimate tuple", "estimate list"],
)
def test_right_values_pass_in_any_numeric_type(check, answer):
    check(answer)
    assert check.get_latest_verdict().status is Status.PASSED


@pytest.mark.parametrize(
    ("result", "points"), [((7, 11), 1), ((None, 10), 3), ([7, None], 1), ((7,), 0)]
)
def test_each_part_earns_its_own_points(check_pair, read_output, result, points):
    check_pair(lambda a, b: result)
    assert f"{points} of 4 points" in read_output()


def test_nan_gets_the_hint_of_its_case(read_output):
    @problem({"all": 1})
    def check_ratio(answer, rng):
        expect_results(answer, "r", [Case((np.exp,), 1.0, hint="Here r is 0/0.")], [])

    check_ratio(lambda f: np.nan)
    assert "nan. Here r is 0/0. The call was <lambda>(f=np.exp)." in read_output()


@pytest.mark.parametrize("answer", [stub, lambda x: x])
def test_failure_raises_under_nbgraders_own_autograder(check, monkeypatch, answer):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    with pytest.raises(NotPassed):
        check(answer)


def test_printed_output_is_truncated(check, read_output):
    def double_noisily(x):
        print("careful", file=sys.stderr)
        warnings.warn("very careful", stacklevel=1)
        print("again " * 100_000)
        return 2 * x

    with pytest.warns(UserWarning):
        check(double_noisily)
    output = read_output()
    assert "Well doubled. Your code printed: careful" in output
    assert len(output) < 1000


def test_call_limit_stops_a_loop_that_catches_every_exception(read_output):
    def retry_forever(f):
        while True:
            try:
                f()
            except Exception:  # noqa: BLE001, S112
                continue

    f = MonitoredFunction(int, "zero", name="f", max_calls=1000)
    problem({"all": 1})(lambda answer, rng: answer(f))(retry_forever)
    assert "called `f` 1,000 times without returning" in read_output()


def test_monitored_rng_works_with_scipy_and_counts_its_variates():
    monitored = MonitoredRng(max_calls=50, seed=1)
    rng = monitored.instantiate()
    expected = stats.norm.rvs(size=3, random_state=np.random.default_rng(1))
    assert np.array_equal(stats.norm.rvs(size=3, random_state=rng), expected)
    assert monitored.usage.value_count == 3
    with pytest.raises(LimitExceeded):
        [rng.random() for _ in range(50)]


@pytest.mark.parametrize("handler", [signal.default_int_handler, signal.SIG_IGN])
def test_timeout_stops_a_loop_that_calls_nothing(check, handler, request):
    original_handler = signal.signal(signal.SIGINT, handler)
    request.addfinalizer(partial(signal.signal, signal.SIGINT, original_handler))

    def loop_forever(x):
        while True:
            pass

    verdict = check.judge_answer(
        partial(invoke, loop_forever, timeout=0.1), np.random.default_rng(0)
    )
    assert verdict.failures["the result"].mistake.cause is Cause.TIMEOUT
    assert signal.getsignal(signal.SIGINT) is handler


def test_keyboard_interrupt_propagates(check):
    def interrupt(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        check(interrupt)
    check(lambda x: 2 * x)
    assert check.get_latest_verdict().status is Status.PASSED


def test_check_that_raises_is_left_to_mark_with_no_points():
    check = problem({"all": 1})(lambda answer, rng: {}["missing"])
    check(abs)
    verdict = check.get_latest_verdict()
    assert (verdict.status, verdict.points) == (Status.TO_MARK, 0)


def test_problem_without_parts_raises():
    with pytest.raises(TypeError, match="points of each part"):
        problem(lambda answer, rng: "")


def test_assert_all_passed_requires_the_latest_verdict_to_pass(check):
    homework = SimpleNamespace(check=check)
    with pytest.raises(NotPassed, match="check_doubled"):
        assert_all_passed(homework)
    check(lambda x: 2 * x)
    assert_all_passed(homework)
    check(lambda x: x)
    with pytest.raises(NotPassed, match="check_doubled"):
        assert_all_passed(homework)
