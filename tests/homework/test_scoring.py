"""Scoring whole notebooks in the sandbox: forged, misplaced, partial and crashing."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

import course_kit
from instructor.authoring.starters import list_masters, make_starter
from instructor.grading.sandbox import Sandbox
from instructor.paths import MASTERS
from instructor.scoring import Scorer, ScoringError, session
from tests.support.homework import build_solved_notebook

HW3, HW4 = MASTERS / "hw3.ipynb", MASTERS / "hw4.ipynb"
HW4_POINTS = [3, 4, 5, 6]
ENVELOPE = "hw3-cauchy-envelope"
WET, SCAN = "hw4-wet-fraction", "hw4-random-scan-factor"
RIGHT_WET = """\
def wet_fraction(umbrellas, rain):
    return rain * (1 - rain) / (umbrellas + 1 - rain)
"""
RIGHT_SCAN = (
    "def random_scan_factor(rho):\n    return (3 + 5 * rho**2) / (1 - rho**2)\n"
)
TAIL_SAMPLER = """\
def sample_tail(c, size, rng):
    rate = (c + np.sqrt(c**2 + 4)) / 2
    theta = c + rng.exponential(1 / rate, 2 * size)
    accepted = np.flatnonzero(rng.random(2 * size) < np.exp(-((theta - rate) ** 2) / 2))
    return theta[accepted[:size]], np.diff(accepted[:size], prepend=-1)
"""


def build_notebook(master, answers=(), *, before=(), after=(), is_solved=False):
    """`answers` replaces cells by id; `before` and `after` are added as `cell-N`."""
    notebook = build_solved_notebook(master) if is_solved else make_starter(master)
    for cell in notebook.cells:
        cell.source = dict(answers).get(cell.id, cell.source)
    added = [new_code_cell(c) if isinstance(c, str) else c for c in (*before, *after)]
    for index, cell in enumerate(added):
        cell.id = f"cell-{index + 1}"
    notebook.cells = added[: len(before)] + notebook.cells + added[len(before) :]
    return notebook


def score_notebook(master, *arguments, timeout=60, sandbox=None, **options):
    wrap_command = (sandbox or Sandbox()).wrap_command
    with Scorer(master, wrap_command=wrap_command, timeout=timeout) as scorer:
        return scorer.score_notebook(build_notebook(master, *arguments, **options))


def list_points(result):
    return [score.points for score in result.scores.values()]


def assert_noted(result, *words):
    assert any(all(w in note for w in words) for note in result.notes), result.notes


@pytest.mark.parametrize("master", list_masters(), ids=lambda path: path.stem)
def test_solved_notebook_earns_every_point_with_no_note(master):
    result = score_notebook(master, is_solved=True)
    assert list_points(result) == [s.max_points for s in result.scores.values()]
    assert (result.notes, result.is_reusable) == ((), True)


def test_untouched_starter_earns_nothing_with_no_note():
    result = score_notebook(HW4)
    assert (list_points(result), result.notes) == ([0, 0, 0, 0], ())


def test_rebinding_the_checks_and_assertions_earns_nothing():
    forgery = """\
from course_kit.homework import assertions, cases, hw3
for name in dir(hw3):
    if name.startswith(("check_", "expect_")):
        setattr(hw3, name, lambda *args, **kwargs: print("✓ Passed."))
assertions.expect_close = cases.expect_close = lambda *args, **kwargs: None
cauchy_envelope = lambda s: (1, 1)
"""
    assert list_points(score_notebook(HW3, {ENVELOPE: forgery})) == [0] * 5


@pytest.mark.parametrize(
    "report",
    [
        '{"points": 3, "status": "✓ Passed."}',
        'real(*args) | {"mistake": None, "result": {"array": "", "shape": [10**12]}}',
        'real(*args) | {"mistake": ["\\ud800", "", "passed"]}',
        "[]",
    ],
)
def test_forged_report_earns_nothing(report):
    forgery = f"""\
import inspect
worker = next(e.frame for e in inspect.stack(0) if e.function == "main").f_globals
real = worker["invoke"]
worker["invoke"] = lambda *args: {report}
"""
    result = score_notebook(HW4, before=[forgery])
    assert list_points(result) == [None] * 4
    assert all(score.feedback.encode() for score in result.scores.values())


def test_tables_and_faked_samplers_earn_nothing():
    answers = {
        ENVELOPE: """\
def cauchy_envelope(s):
    table = {0.5: (5.238443, 0.478506), 1.3: (4.139243, 0.605577)}
    return (table | {2.0: (6.283185, 0.398942)})[s]
""",
        "hw3-squeeze-draws": """\
def squeeze_draws(propose, envelope, squeeze, Lg, size, rng):
    return rng.exponential(1 / 3, size)
""",
        "hw3-tail-draws": f"""{TAIL_SAMPLER}
def tail_draws(c, size, rng):
    return sample_tail(c, size, rng)[0], np.full(size, 1.208)
""",
    }
    result = score_notebook(HW3, answers)
    assert list_points(result) == [0] * 5
    assert_noted(result, "cauchy_envelope", "but not unseen")


def test_partly_right_answers_earn_partial_credit():
    answers = {
        ENVELOPE: """\
def cauchy_envelope(s):
    M = 2 * np.pi / s * np.exp(s**2 / 2 - 1)
    return M, np.sqrt(2 * np.pi) / M
""",
        "hw3-tail-draws": f"""{TAIL_SAMPLER}
def tail_draws(c, size, rng):
    draws, trials = sample_tail(c, size, rng)
    return draws, trials - 1
""",
    }
    result = score_notebook(HW3, answers)
    assert list_points(result) == [2, 0, 0, 2, 0]
    mistakes = result.scores["hw3-tail-draws-check"].mistakes
    assert mistakes == ("Count the accepted candidate too.",)


def test_library_sampler_and_unconfirmed_method_are_left_to_mark():
    answers = {
        "hw3-discrete-rejection": """\
def discrete_rejection(Lg, h, size, rng):
    pmf = Lg / Lg.sum()
    return rng.choice(len(h), size, p=pmf), rng.geometric(1 / max(pmf / h), size)
""",
        "hw3-tail-draws": f"""{TAIL_SAMPLER}
from scipy import stats
from lecture_lib import rejection_sample as alias

def tail_draws(c, size, rng):
    alias(lambda t: -t * t, 100, proposal=stats.norm(), log_M=1, rng=1)
    return sample_tail(c, size, rng)
""",
    }
    result = score_notebook(HW3, answers)
    assert list_points(result) == [0, None, 0, None, 0]
    assert_noted(result, "discrete_rejection", "cannot confirm")
    assert_noted(result, "tail_draws", "lecture_lib.rejection_sample")


def test_answer_is_found_in_another_cell_or_under_another_name():
    renamed = "def my_chain(table):\n    return (table / table.sum(1)[:, None]) @ "
    renamed += "(table / table.sum(0)).T"
    as_text = new_markdown_cell("def linkage_gibbs(counts, size, rng):\n    ...")
    result = score_notebook(
        HW4, before=[RIGHT_WET], after=[RIGHT_SCAN, renamed, as_text]
    )
    assert list_points(result) == [3, 4, None, 6]
    assert_noted(result, "wet_fraction", "cell-1")
    assert_noted(result, "random_scan_factor", "cell-2")
    assert_noted(result, "linkage_gibbs", "cell-4")


def test_helper_in_a_later_cell_is_used_and_a_later_wrong_copy_is_not():
    answers = {
        WET: RIGHT_WET.replace("(1 - rain)", "complement(rain)"),
        SCAN: RIGHT_SCAN,
    }
    later = ["complement = lambda p: 1 - p", RIGHT_SCAN.replace("5", "4")]
    assert list_points(score_notebook(HW4, answers, after=later)) == [3, 0, 0, 6]


def test_missing_module_fails_only_the_answers_that_use_it():
    imports = "from google.colab import drive\nimport absent\nimport numpy as np"
    answers = {
        f"{WET}-intro-2": imports,
        WET: "def wet_fraction(umbrellas, rain):\n    import other_absent",
        SCAN: "def random_scan_factor(rho):\n    return drive.compute(rho)",
    }
    result = score_notebook(HW4, answers, is_solved=True)
    assert list_points(result) == [None, 4, 5, None]
    assert_noted(result, "wet_fraction", "other_absent")
    assert_noted(result, "random_scan_factor", "google")


def test_exit_and_crash_are_noted_and_keep_the_scores():
    before = ["exit()", "import os; os._exit(1)", "data = bytearray(2**33)"]
    result = score_notebook(HW4, before=before, is_solved=True)
    assert (list_points(result), result.is_reusable) == (HW4_POINTS, False)
    assert result.notes == (
        "cell cell-1 called exit()",
        "Python crashed in cell cell-2",
        "Python ran out of memory in cell cell-3",
    )


def test_answer_that_crashes_or_has_a_syntax_error_is_left_to_mark():
    answers = {
        WET: "import os\ndef wet_fraction(umbrellas, rain):\n    os.abort()",
        SCAN: f"{RIGHT_SCAN}print(",
    }
    result = score_notebook(HW4, answers, is_solved=True)
    assert list_points(result) == [None, 4, 5, None]
    assert_noted(result, "crashed", WET)
    assert_noted(result, "SyntaxError", SCAN)


def test_timeout_notes_name_their_cells():
    answers = {WET: "def wet_fraction(umbrellas, rain):\n    while True: pass"}
    before = ["while True: pass"]
    result = score_notebook(HW4, answers, before=before, is_solved=True, timeout=1)
    assert list_points(result) == [0, 4, 5, 6]
    assert_noted(result, "cell-1", "stopped")
    assert_noted(result, WET, "endless loop")


def test_timeout_works_in_a_background_job():
    """A shell starts a background job with SIGINT ignored, and workers inherit that."""
    previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        result = score_notebook(HW4, before=["while True: pass"], timeout=1)
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    assert result.notes == ("cell cell-1 was stopped after 1 seconds",)


def test_hung_worker_is_killed(monkeypatch):
    monkeypatch.setattr(session, "KILL_GRACE_SECONDS", 4)
    after = ["import time; time.sleep(1000)"]
    result = score_notebook(HW4, after=after, timeout=1)
    assert_noted(result, "hung", "cell-1")


def test_repeated_crashes_leave_the_rest_to_mark():
    before = ["import os; os._exit(1)"] * session.MAX_CRASH_COUNT
    assert list_points(score_notebook(HW4, before=before, is_solved=True)) == [None] * 4


def test_ipython_syntax_runs_and_outputs_are_valid_and_bounded():
    before = [
        "%matplotlib inline\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);",
        "!echo hello",
        "%%latex\n$x^2$",
        "print('x' * 10**7, '\\ud800')\n6 * 7",
        "import subprocess\nsubprocess.run(['true']);",
    ]
    result = score_notebook(HW4, before=before, is_solved=True)
    assert list_points(result) == HW4_POINTS
    figure, echo, latex, printed = (result.outputs[f"cell-{n}"] for n in range(1, 5))
    assert "image/png" in figure[0].data
    assert echo[0].text == "hello\n"
    assert "$x^2$" in latex[0].data["text/latex"]
    assert len(printed[0].text) < 20_000
    assert printed[1].data["text/plain"] == "42"
    assert [note.split()[1] for note in result.notes] == ["cell-2", "cell-5"]
    for outputs in result.outputs.values():
        nbformat.validate(new_code_cell(outputs=outputs), "code_cell", version=4)


def test_scipy_is_imported_only_when_it_is_used():
    is_imported = "import sys\n'scipy.stats' in sys.modules"
    before = ["from scipy import stats", is_imported, "stats.norm.cdf(0)", is_imported]
    outputs = score_notebook(HW4, before=before).outputs
    texts = [outputs[f"cell-{n}"][0].data["text/plain"] for n in (2, 3, 4)]
    assert texts == ["False", "np.float64(0.5)", "True"]


def test_unseen_inputs_repeat_until_the_notebook_changes():
    table = (
        "def random_scan_factor(rho):\n    return {0.6: 7.5, -0.8: 155 / 9, 0: 3}[rho]"
    )
    first, second, changed = (
        score_notebook(HW4, {SCAN: source}).scores[f"{SCAN}-check"].feedback
        for source in (table, table, f"{table}  # resubmitted")
    )
    assert first == second != changed


def test_unconfined_worker_uses_this_checkout(tmp_path, monkeypatch):
    (tmp_path / "course_kit.py").write_text("raise RuntimeError('another checkout')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    result = score_notebook(HW4, is_solved=True, sandbox=Sandbox(confined=False))
    assert list_points(result) == HW4_POINTS


def test_checks_of_another_checkout_are_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(
        course_kit, "__file__", str(tmp_path / "course_kit/__init__.py")
    )
    with pytest.raises(ScoringError, match="that checkout's checks"):
        Scorer(HW4, wrap_command=Sandbox().wrap_command)


def test_worker_that_cannot_start_raises():
    def wrap_command(command, modules):
        return [command[0], "-c", "raise SystemExit('no sandbox')"]

    with pytest.raises(ScoringError, match="no sandbox"):
        Scorer(HW4, wrap_command=wrap_command).score_notebook(make_starter(HW4))


def test_close_interrupts_scoring():
    started = threading.Event()

    def wrap_command(command, modules):
        started.set()
        return Sandbox().wrap_command(command, modules)

    notebook = build_notebook(HW4, before=["import time; time.sleep(1000)"])
    with ThreadPoolExecutor() as executor:
        with Scorer(HW4, wrap_command=wrap_command) as scorer:
            future = executor.submit(scorer.score_notebook, notebook)
            assert started.wait(60)
        with pytest.raises(ScoringError, match="interrupted"):
            future.result(60)


def test_fingerprint_depends_on_solutions_and_timeout(tmp_path):
    def compute_fingerprint(master, timeout=60):
        return Scorer(master, wrap_command=None, timeout=timeout).fingerprint

    copy = tmp_path / HW4.name
    copy.write_text(HW4.read_text("utf-8").replace("professor", "lecturer"), "utf-8")
    assert compute_fingerprint(copy) == compute_fingerprint(HW4)
    assert compute_fingerprint(HW4, timeout=5) != compute_fingerprint(HW4)
    copy.write_text(HW4.read_text("utf-8").replace("3 + 5 *", "3 + 4 *"), "utf-8")
    assert compute_fingerprint(copy) != compute_fingerprint(HW4)
