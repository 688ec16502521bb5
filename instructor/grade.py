"""Grade a course site's download: ``python -m instructor.grade SUBMISSIONS``."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

lazy import nbformat

from instructor.errors import exit_on_error
from instructor.grading import GradingError
from instructor.grading.directory import GRADING, SetDirectory, lock_directory
from instructor.grading.sandbox import Sandbox
from instructor.paths import MASTERS, STARTERS
from instructor.scoring import DEFAULT_TIMEOUT_SECONDS
from instructor.settings import load_settings
lazy from instructor.grading.autograde import Autograder
lazy from instructor.grading.export import Export, find_export
lazy from instructor.grading.intake import store_uploads
lazy from instructor.grading.nbgrader_adapter import open_gradebook
lazy from instructor.grading.report import write_reports
lazy from instructor.grading.roster import read_roster
lazy from instructor.grading.selection import infer_assignment, read_uploads
lazy from instructor.scoring import Scorer

INTERRUPTED_EXIT_STATUS = 128 + signal.SIGINT  # the convention of POSIX shells


def grade_submissions(options: argparse.Namespace) -> list[str]:
    """Grade `options.submissions`, write the reports, and return the lines to print."""
    for source in options.submissions:
        if options.into.resolve().is_relative_to(source.resolve()):
            raise GradingError(
                f"The results would be written inside {source}. Move the submissions "
                "to a directory of their own."
            )
    sandbox = Sandbox(confined=not options.unconfined)
    sandbox.check_available()
    due_dates = load_settings().due_dates

    uploads = [file for source in options.submissions for file in read_uploads(source)]
    set_name = f"hw{options.set}" if options.set else infer_assignment(uploads)
    directory = SetDirectory(options.into, set_name)
    starter_path = STARTERS / f"{set_name}.ipynb"
    if not starter_path.exists():
        raise GradingError(f"There is no set {set_name} in {STARTERS}.")
    starter = nbformat.read(starter_path, as_version=4)
    scorer = Scorer(
        MASTERS / starter_path.name,
        wrap_command=sandbox.wrap_command,
        timeout=options.timeout,
    )

    roster = read_roster(options.roster or _find_roster(directory))
    column = options.column or _find_previous_column(directory, roster.header)
    export = find_export(roster, directory.set_number, column)

    with (
        lock_directory(options.into),
        open_gradebook(directory.root, set_name) as gradebook,
    ):
        gradebook.register_cells(starter)
        directory.write_notebook(starter, "source")
        if options.roster:
            directory.roster_path.write_bytes(options.roster.read_bytes())
        if export:
            export.save(directory)
        records = store_uploads(directory, uploads, roster, starter)
        autograder = Autograder(directory, gradebook, starter, scorer)
        autograder.grade_records(records, options.jobs)
        due = due_dates.get(directory.set_number)
        return write_reports(directory, gradebook, due, {u.source for u in uploads})


def _find_roster(directory: SetDirectory) -> Path:
    """Return the newer of roster.csv and this set's last --roster."""
    paths = [directory.path / "roster.csv", directory.roster_path]
    existing_paths = filter(Path.exists, paths)
    return max(existing_paths, key=lambda path: path.stat().st_mtime, default=paths[0])


def _find_previous_column(directory: SetDirectory, header: list[str]) -> str | None:
    """Return the heading that the last run filled, if `header` has it too."""
    export = Export.load(directory)
    heading = export.get_heading(directory.set_number) if export else None
    return heading if heading in header else None


def _parse_path(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError(
            "name one, as in make grade SUBMISSIONS=hw3.zip"
        )
    return Path(text).expanduser()


def _parse_positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="Grade homework submissions.")
    add = parser.add_argument
    add(
        "submissions",
        nargs="+",
        type=_parse_path,
        help="directories, zips or notebooks",
    )
    add(
        "--roster",
        type=_parse_path,
        help="the site's gradebook export, or a class list (default: "
        "grading/roster.csv, or the one last used for this set)",
    )
    add("--column", help="the heading to fill in the export (default: the set's)")
    add(
        "--into",
        type=_parse_path,
        default=GRADING,
        help="for results (default: grading/)",
    )
    add("--set", type=_parse_positive_integer, help="its number (default: inferred)")
    add(
        "--timeout",
        type=_parse_positive_integer,
        default=DEFAULT_TIMEOUT_SECONDS,
        help="seconds for a cell or a check (default: %(default)s)",
    )
    add(
        "--jobs",
        type=_parse_positive_integer,
        default=os.process_cpu_count() or 1,
        help="notebooks run at once (default: one for each core)",
    )
    add(
        "--unconfined",
        action="store_true",
        help="run students' code with your permissions, without the sandbox",
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    options = _build_parser().parse_args(arguments)
    # The jobs already fill the cores. This limits scipy's BLAS, which loads later.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    try:
        with exit_on_error():
            print(*grade_submissions(options), sep="\n")
    except KeyboardInterrupt:
        print("Interrupted. Run the command again to continue.", file=sys.stderr)
        sys.exit(INTERRUPTED_EXIT_STATUS)
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
