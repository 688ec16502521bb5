import re

from course_kit import assert_agree
from instructor.paths import ROOT

README = (ROOT / "README.md").read_text()


def test_the_example_finds_the_linkage_mean():
    (example,) = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    names = {}
    exec(example, names)  # noqa: S102
    assert_agree(names["draws"].mean(), 0.6228061319)


def test_every_file_and_target_that_it_names_exists():
    paths = re.findall(r'(?:\]\(|src=")(?!https:)([\w/.]+)', README)
    targets = set(re.findall(r"(?m)(?:^|`)make (\w+)", README))
    defined = set(re.findall(r"(?m)^(\w+):", (ROOT / "Makefile").read_text()))
    assert paths and [path for path in paths if not (ROOT / path).exists()] == []
    assert targets and targets <= defined
