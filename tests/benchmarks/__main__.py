"""Time the library and its peers, and write the tables of docs/speed.md."""

import argparse
import compileall

from instructor.paths import ROOT
from tests.benchmarks import commands, comparison, overhead, profiling, scaling
from tests.benchmarks.problems import PROBLEMS
from tests.benchmarks.report import describe_machine, write_table

SECTIONS = [
    "peers",
    "profile",
    "one-theta",
    "overhead",
    "scaling",
    "notebooks",
    "commands",
]


def run_section(section, posteriors):
    """Yield each table with the name that docs/speed.md gives it."""
    match section:
        case "peers":
            yield "machine", describe_machine(comparison.PEER_PYTHON)
            yield from comparison.compare_vectorized(posteriors)
        case "profile":
            yield "profile", profiling.measure_profile(posteriors)
        case "one-theta":
            yield "one-theta", comparison.compare_one_theta(posteriors)
        case "overhead":
            yield "overhead", overhead.measure_overhead()
        case "scaling":
            yield "scaling", scaling.measure_scaling()
        case "notebooks":
            yield "notebooks", scaling.measure_notebooks()
            yield "homework", scaling.measure_homework_checks()
        case "commands":
            yield "commands", commands.measure_commands()


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="default: all")
    parser.add_argument(
        "--posteriors",
        nargs="+",
        choices=PROBLEMS,
        help="compare on these only, and leave docs/speed.md unchanged",
    )
    arguments = parser.parse_args()
    compileall.compile_dir(ROOT / "lecture_lib", quiet=1)  # as pip does on installing
    default_sections = ["peers", "one-theta"] if arguments.posteriors else SECTIONS
    for section in arguments.sections or default_sections:
        for name, text in run_section(section, arguments.posteriors or PROBLEMS):
            print(f"\n{name}\n{text}", flush=True)
            if not arguments.posteriors:
                write_table(name, text)


if __name__ == "__main__":
    main()
