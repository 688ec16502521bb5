"""Measure the errors' coverage, and rewrite the tables of docs/calibration.md.

    python -m tests.studies.calibration [--runs 500]

It fails if a coverage is outside 91% to 99%, if 1% or more of all runs are refused,
or if a set of ranks is not uniform.
"""

import argparse
import re
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import stats

from instructor.paths import ROOT
from tests.studies.coverage import KINDS, ROWS, compute_z_scores
from tests.studies.ranks import METHODS, compute_ranks, compute_uniformity_p_values

PAGE = ROOT / "docs" / "calibration.md"
MIN_COVERAGE, MAX_COVERAGE = 0.91, 0.99
MAX_REFUSAL_RATE = 0.01
MIN_P_VALUE = 0.001


class Row(NamedTuple):
    cells: list[str]
    passed: bool
    refusal_rate: float = 0


def measure_coverage(sampler: str, posterior: str, runs: int) -> Row:
    """A refused run counts as a miss."""
    z = compute_z_scores(sampler, posterior, runs)
    shares = {kind: np.mean(abs(z[kind]) <= stats.norm.isf(0.025)) for kind in z}
    cells = [f"{100 * shares[kind]:.1f}" if kind in z else "–" for kind in KINDS]
    refusal_count = np.isnan(list(z.values())).any(axis=0).sum()
    return Row(
        [sampler, posterior, *cells, f"{refusal_count} of {runs}"],
        all(MIN_COVERAGE <= share <= MAX_COVERAGE for share in shares.values()),
        refusal_count / runs,
    )


def measure_ranks(method: str, runs: int) -> Row:
    p_values = compute_uniformity_p_values(compute_ranks(method, runs))
    cells = [method, str(runs), *(f"{p:.3f}" for p in p_values)]
    return Row(cells, min(p_values) > MIN_P_VALUE)


def replace_table(headings: list[str], rows: Iterable[Row]) -> None:
    """Replace the page's table that has the same first two headings."""
    alignments = ["---"] * 2 + ["--:"] * (len(headings) - 2)
    lines = [headings, alignments, *(row.cells for row in rows)]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    pattern = rf"^(?=\| {headings[0]} \| {headings[1]} )(\|.*\n)+"
    page = re.sub(pattern, table, PAGE.read_text("utf-8"), flags=re.MULTILINE)
    PAGE.write_text(page, "utf-8")
    print(table)


def report_results(coverage_rows: Sequence[Row], rank_rows: Sequence[Row]) -> None:
    replace_table(["Sampler", "Posterior", *KINDS, "Refused"], coverage_rows)
    replace_table(
        ["Method", "Data sets", "p, rank of θ", "p, rank of likelihood"], rank_rows
    )
    refusal_rate = np.mean([row.refusal_rate for row in coverage_rows])
    print(f"{refusal_rate:.2%} of all runs were refused.")
    failures = [
        " / ".join(row.cells[:2])
        for row in [*coverage_rows, *rank_rows]
        if not row.passed
    ]
    if refusal_rate >= MAX_REFUSAL_RATE:
        failures.append("the refusal rate")
    if failures:
        sys.exit(f"Failed: {'; '.join(failures)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=500)
    runs = parser.parse_args().runs
    with ProcessPoolExecutor() as pool:
        coverage_rows = pool.map(
            partial(measure_coverage, runs=runs), *zip(*ROWS, strict=True)
        )
        rank_rows = pool.map(partial(measure_ranks, runs=runs), METHODS)
        report_results(list(coverage_rows), list(rank_rows))


if __name__ == "__main__":
    main()
