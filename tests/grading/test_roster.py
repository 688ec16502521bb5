import openpyxl
import pytest

from instructor.grading import GradingError
from instructor.grading.roster import Student, read_roster

EXPECTED_STUDENTS = [Student("Étudiant A", ("1001",)), Student("Student B", ("1002",))]
CLEAN_CSV = "id,name\n1001,Étudiant A\n1002,Student B\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "roster.csv"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN_CSV.encode(),
        CLEAN_CSV.encode("utf-8-sig"),
        CLEAN_CSV.replace("1,", "1.0,").encode(),
        CLEAN_CSV.replace("\n1", "\n#1").encode(),
        CLEAN_CSV.replace("\n", "\r").encode(),
        CLEAN_CSV.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
        CLEAN_CSV.replace(",", "\t").encode("utf-16"),
        f"Stat 543, spring\n\n{CLEAN_CSV},\n\n".encode(),
        ' Student ID , Name,Year\n1001, "Étudiant  A",1\n1002,Student\xa0B\n'.encode(),
        "Surname,First name,ID number\nA,Étudiant,1001\nB,Student,1002\n".encode(),
        "Student,ID\n  Points Possible,\nÉtudiant A,1001\nStudent B,1002\n".encode(),
    ],
)
def test_spreadsheet_variants_give_the_same_students(path, data):
    path.write_bytes(data)
    assert read_roster(path).list_students() == EXPECTED_STUDENTS


def test_key_does_not_depend_on_column_order(path):
    path.write_text("email,name,id\nsa@example.edu,Student A,1001\n")
    assert [student.key for student in read_roster(path).list_students()] == ["1001"]


def test_workbook_is_read(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [
        ["Class list"],
        ["ID", "Name"],
        [1001, "Étudiant A"],
        [1002, "Student B"],
    ]:
        workbook.active.append(row)
    workbook.save(tmp_path / "roster.xlsx")
    assert read_roster(tmp_path / "roster.xlsx").list_students() == EXPECTED_STUDENTS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        ("1001,Student A\n", "no header row"),
        ("id,name\n", "no student"),
        (
            "id,name\n1001,Student A\n1001,Student B\n",
            "line 3.*cannot be distinguished",
        ),
        ("name\nStudent A\nStudent A\n", "line 3.*cannot be distinguished"),
        ("id,name\n,Student A\n", "line 2.*no id"),
        ("name,id\nA, Student,1001\n", "line 2.*Quote"),
        ("id,name\n1.23457E+11,Student A\n", "line 2.*rounded"),
    ],
)
def test_invalid_roster_raises_with_the_cause(path, text, cause):
    path.write_text(text)
    with pytest.raises(GradingError, match=cause):
        read_roster(path)
