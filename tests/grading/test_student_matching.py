import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from instructor.grading.roster import Roster, Student
from instructor.grading.sites import parse_path
from instructor.grading.student_matching import StudentMatcher, UnknownOwner


def match_path(students, path, other_paths=()):
    roster = Roster([], [], dict(enumerate(students)), None)
    matcher = StudentMatcher(roster, map(parse_path, [path, *other_paths]))
    return matcher.match(parse_path(path), path)


STUDENTS = [
    Student("Alpha Beta", ("10001", "ab12@example.edu")),
    Student("Gamma Alpha Beta", ("10002",)),
    Student("Zêta-Éta, Thêta Iota", ("0010003",)),
    Student("Kappa Lambda", ("10004",)),
    Student("Kappa Lambda", ("10005",)),
    Student("Омега Пси", ("1",)),
    Student("Sigma Tau", ("543",)),
    Student("", ("20001",)),
]


@pytest.mark.parametrize(
    ("path", "owner"),
    [
        ("Alpha Beta/hw3 (1).ipynb", "10001"),
        ("AlphaBetaHW3.ipynb", "10001"),
        ("Copy of hw3 - Beta, Alpha.ipynb", "10001"),
        ("betaalpha_LATE_10001_998877_my attempt.ipynb", "10001"),
        ("beta_10001_hw3.ipynb", "10001"),
        ("Alpha Beta_5551_assignsubmission_file_/hw3.ipynb", "10001"),
        ("Rejection sampling_ab12_attempt_2027-01-05-10-00-00_hw3.ipynb", "10001"),
        ("stat543_hw3_ab12.ipynb", "10001"),
        ("gamma_alpha_beta_hw3.ipynb", "10002"),
        (unicodedata.normalize("NFD", "Thêta Iota Zêta-Éta.ipynb"), "10003"),
        ("theta_zeta-eta_hw3.ipynb", "10003"),
        ("ztatathtaiota_10003_hw3.ipynb", "10003"),
        ("lambdakappa_10005_hw3.ipynb", "10005"),
        ("Омега Пси.ipynb", "1"),
        ("1/hw3.ipynb", "1"),
        ("1.ipynb", "1"),
        ("10001_second try.ipynb", "10001"),
        ("name_20001_hw3.ipynb", "20001"),
        ("71-9 - Alpha Beta - Jan 5, 2027 1000 AM - hw3.ipynb", "10001"),
    ],
)
def test_path_matches_its_student(path, owner):
    assert match_path(STUDENTS, path).key == owner


@pytest.mark.parametrize(
    "path",
    [
        "hw3 (1).ipynb",
        "hw_1.ipynb",
        "stat 543 hw3.ipynb",
        "beta_hw3.ipynb",
        "100011_hw3.ipynb",
        "Kappa Lambda.ipynb",
        "betaalpha_10004_hw3.ipynb",
        "Alpha Beta/Sigma Tau.ipynb",
        "Alpha Beta and Sigma Tau.ipynb",
        "Upsilon Alpha Beta.ipynb",
        "Alpha Beta-Upsilon.ipynb",
        "upsilonphi_77777_10001_hw3.ipynb",
    ],
)
def test_ambiguous_filename_raises_unknown_owner(path):
    with pytest.raises(UnknownOwner):
        match_path(STUDENTS, path)


def build_blackboard_path(prefix):
    return f"{prefix}_attempt_2027-01-05-10-00-00_hw3.ipynb"


@pytest.mark.parametrize(
    ("prefix", "other_prefixes", "expected"),
    [
        ("Homework 3_a_lee", [], "a_lee"),
        ("Homework 3_lee", ["Homework 3_a_lee"], "lee"),
        ("HW_3_a_lee", [], "a_lee"),
        ("Part_a_lee", ["Part_a_a_lee", "Part_a_kim"], "lee"),
        ("Homework 3_b_lee", ["Homework 3_kim"], None),
    ],
)
def test_blackboard_title_is_split_from_user_name(prefix, other_prefixes, expected):
    students = [Student("", (user,)) for user in ("lee", "a_lee", "kim")]
    path, *others = map(build_blackboard_path, [prefix, *other_prefixes])
    if expected:
        assert match_path(students, path, others).key == expected
    else:
        with pytest.raises(UnknownOwner):
            match_path(students, path, others)


NAME_PART = st.text("abé", min_size=1, max_size=3)


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.tuples(NAME_PART, NAME_PART), min_size=2, max_size=8),
    st.integers(1000, 1010),
)
def test_similar_names_never_match_another_student(names, upload):
    roster = [Student(" ".join(name), (str(1000 + i),)) for i, name in enumerate(names)]
    for student, (first, last) in zip(roster, names, strict=True):
        assert match_path(roster, f"{last}{first}_{student.key}_hw3.ipynb") == student
        for path in (
            f"{first} {last}/hw3.ipynb",
            f"{last}{first}_{student.key}_{upload}",
        ):
            try:
                assert match_path(roster, path) == student
            except UnknownOwner as error:
                assert str(student) in str(error)
