"""Find a file's student from its path. An ambiguous path raises, and is not guessed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from instructor.grading.roster import Roster, Student, make_key, split_words
from instructor.grading.sites import BLACKBOARD, GRADESCOPE, SitePath

# Words that can appear beside a name without making it another person's name.
STOP_WORD = re.compile(
    r"\d+|(hw|homework|assignment|stat|set|ps|week|v|version)\d*|late|final|copy|of"
    r"|my|solutions?|answers?|submissions?|revised|ipynb|zip|pdf|jpe?g"
)
# Dates, the course number, and the "(1)" that a browser appends.
IGNORED_TEXT = re.compile(r"\d{4}(-\d\d){2,}|stat\W?543|\(\d\d?\)", re.IGNORECASE)
CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
# A shorter number is more often a set or a version than an id. Empirical.
MIN_ID_DIGITS = 3
# Some sites drop accented letters from names. Empirical.
MIN_NAME_SIMILARITY = 0.8


class UnknownOwner(Exception):
    """The path matches no student, or more than one."""


class StudentMatcher:
    """Matches the paths of one download against a roster."""

    def __init__(self, roster: Roster, paths: Iterable[SitePath] = ()) -> None:
        self.site = roster.site
        self.students = roster.list_students()
        self.students_by_alias: dict[str, set[Student]] = defaultdict(set)
        for student in self.students:
            for alias in _list_aliases(student):
                self.students_by_alias[alias].add(student)
        prefixes = {path.user_id for path in paths if path.site is BLACKBOARD}
        self.title_counts = Counter(
            title for prefix in prefixes for title in self._split_title(prefix)
        )

    def match(self, path: SitePath, full_path: str) -> Student:
        """Return the student by the site's id, its name, or else the whole path."""
        if path.site is BLACKBOARD:
            return self._match_title_and_user(path.user_id)
        if path.site and path.site is self.site and path.user_id:
            for student in self.students:
                if student.site_id.lstrip("0") == path.user_id.lstrip("0"):
                    return student
        if (
            path.site is GRADESCOPE
            and len(matches := self._find_by_id(path.user_id)) == 1
        ):
            return matches[0]
        if path.user_name:
            name = sorted(split_words(path.user_name))
            matches = [s for s in self.students if sorted(split_words(s.name)) == name]
            return matches[0] if len(matches) == 1 else self.match_path(path.user_name)
        return self.match_path(full_path)

    def match_path(self, path: str) -> Student:
        """Return the one student who matches every name and id in `path`."""
        mentions = [m for part in path.split("/") for m in self._find_mentions(part)]
        if not mentions:
            raise UnknownOwner("its name holds no full name or id from the roster")
        candidates = set.intersection(*(students for students, _ in mentions))
        if len(candidates) != 1:
            mentioned = candidates or set.union(*(students for students, _ in mentions))
            raise _build_ambiguity_error(mentioned)
        (student,) = candidates
        unexpected_words = [
            [word for word in neighbors if not _is_compatible_word(word, student)]
            for _, neighbors in mentions
        ]
        if all(unexpected_words) and not _is_id_match(student, path):
            raise UnknownOwner(
                f"it may be from {student}, but {unexpected_words[0][0]!r} is not in "
                "that name"
            )
        return student

    def _find_by_id(self, user_id: str) -> list[Student]:
        def get_ids(student: Student) -> set[str]:
            ids = [*student.ids, *(id_.partition("@")[0] for id_ in student.ids)]
            return {id_.casefold().lstrip("0") for id_ in ids}

        expected = user_id.casefold().lstrip("0")
        return [student for student in self.students if expected in get_ids(student)]

    def _split_title(self, prefix: str) -> dict[str, list[Student]]:
        """Return the students of each way to split `<title>_<user name>`."""
        return {
            prefix[: separator.start()]: students
            for separator in re.finditer("_", prefix)
            if (students := self._find_by_id(prefix[separator.end() :]))
        }

    def _match_title_and_user(self, prefix: str) -> Student:
        """Take the title that most files share and, among equals, the shortest."""
        splits = self._split_title(prefix)
        title = max(splits, key=self.title_counts.__getitem__, default="")
        # In "Homework 3_a_lee", the "a" may begin the name of an unlisted user.
        last_word = title.rpartition("_")[2]
        is_plausible = (
            last_word == title
            or self.title_counts[title] > 1
            or STOP_WORD.fullmatch(last_word.lower())
        )
        if not (splits and is_plausible):
            raise UnknownOwner("its name holds no user name from the roster")
        if len(splits[title]) > 1:
            raise _build_ambiguity_error(splits[title])
        return splits[title][0]

    def _find_mentions(self, part: str) -> Iterator[tuple[set[Student], list[str]]]:
        """For each longest alias in `part`, yield its students and adjacent words."""
        words = split_words(CAMEL_CASE_BOUNDARY.sub(" ", IGNORED_TEXT.sub(" ", part)))
        is_whole_name = words[1:] in ([], ["ipynb"])
        covered_count = 0
        for start in range(len(words)):
            for stop in range(len(words), max(start, covered_count), -1):
                text = "".join(words[start:stop])
                alias = text.lstrip("0")
                is_short = text.isdigit() and len(text) < MIN_ID_DIGITS
                if alias in self.students_by_alias and (not is_short or is_whole_name):
                    covered_count = stop
                    neighbors = words[:start] + words[stop : stop + 1]
                    yield self.students_by_alias[alias], neighbors
                    break


def _build_ambiguity_error(students: Iterable[Student]) -> UnknownOwner:
    return UnknownOwner(f"it could be from {' or '.join(sorted(map(str, students)))}")


def _list_aliases(student: Student) -> set[str]:
    """Return the student's ids and names, concatenated as in file names."""
    last, _, first = student.name.partition(",")
    name = split_words(f"{first} {last}")
    forms = [name[i:] + name[:i] for i in range(len(name))]
    for start in range(2, len(name)):  # without the middle names
        forms += [[name[0], *name[start:]], [*name[start:], name[0]]]
    for id_ in student.ids:
        forms += [split_words(id_), split_words(id_.partition("@")[0])]
    return {"".join(form).lstrip("0") for form in forms} - {""}


def _is_id_match(student: Student, path: str) -> bool:
    """Return whether the student has no name, or the file starts with a numeric id."""
    first_word = make_key(path.rpartition("/")[2]).partition("_")[0]
    return not student.name or (first_word == student.key and not first_word.isalpha())


def _is_compatible_word(word: str, student: Student) -> bool:
    name = split_words(CAMEL_CASE_BOUNDARY.sub(" ", student.name))
    own_words = _list_aliases(student) | set(name)
    is_similar = get_close_matches(word, own_words, cutoff=MIN_NAME_SIMILARITY)
    return bool(STOP_WORD.fullmatch(word) or is_similar)
