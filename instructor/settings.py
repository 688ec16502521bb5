"""Read and validate ``course.toml``."""

import datetime as dt
import difflib
import re
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from course_kit.paths import get_week, list_notebooks
from instructor.errors import CommandError
from instructor.paths import ROOT

SETTINGS_PATH = ROOT / "course.toml"
DEFAULT_DUE_TIME = dt.time(23, 59, 59)  # for a due date that has no time


class SettingsError(CommandError):
    """A key of ``course.toml`` is unknown or has an invalid value."""


@dataclass(frozen=True)
class Settings:
    """The keys of ``course.toml``. `due_dates` is indexed by set number."""

    title: str = "Stat 543"
    instructor: str = ""
    term: str = ""
    hand_in: str = "Upload it to the course site."
    through: int | None = None
    repository_url: str = ""
    site_url: str = ""
    hub_url: str = ""
    binder_url: str = ""
    due_dates: dict[int, dt.datetime] = field(default_factory=dict)

    @property
    def byline(self) -> str:
        return " · ".join(filter(None, (self.instructor, self.term)))


def list_weeks() -> list[int]:
    return sorted(set(map(get_week, list_notebooks(ROOT))))


def load_settings(path: Path = SETTINGS_PATH) -> Settings:
    """Return the settings in `path`, or raise an error that names the faulty key."""
    try:
        values = _parse_toml(path.read_text(encoding="utf-8-sig"))
        settings = Settings(
            **{key: _validate_setting(key, values[key]) for key in values}
        )
        for key in ("hub_url", "binder_url"):
            if getattr(settings, key) and not settings.repository_url:
                raise ValueError(f"{key} is set, so repository_url must be set too.")
    except UnicodeDecodeError:
        raise SettingsError(f"{path.name} is not UTF-8. Save it as UTF-8.") from None
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path.name}: {error}") from None
    return settings


def _parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = text.split("\n")[error.lineno - 1].strip()
        raise ValueError(
            f"line {error.lineno}, `{line}`, is not valid TOML: {error.msg}. Text "
            "goes in straight double quotes, and a date is written 2027-01-22."
        ) from None


def _validate_setting(key: str, value: Any) -> Any:
    keys = [setting.name for setting in fields(Settings)]
    if key not in keys:
        candidates = difflib.get_close_matches(key, keys) or keys
        raise ValueError(f"unknown key {key}. Expected {' or '.join(candidates)}.")
    if key == "due_dates":
        return _validate_due_dates(value)
    if key == "through":
        weeks = list_weeks()
        if type(value) is not int or value not in weeks:
            raise ValueError(
                f"through must be a week from {weeks[0]} to {weeks[-1]}, not {value!r}."
            )
        return value
    if not isinstance(value, str):
        raise ValueError(f"{key} must be text in double quotes, not {value!r}.")  # noqa: TRY004
    text = " ".join(value.split())
    if not text and key in ("title", "hand_in"):
        raise ValueError(f"{key} must not be empty.")
    if text and key.endswith("_url"):
        _validate_url(key, text)
    return text


def _validate_url(key: str, url: str) -> None:
    # A repository may also be on a disk that the hub shares.
    schemes = "https?|file" if key == "repository_url" else "https?"
    if not re.fullmatch(rf"({schemes})://[^\s\[\]]+", url):
        raise ValueError(f"{key} must be a URL that starts with https://, not {url!r}.")
    if "@" in urlsplit(url).netloc:
        raise ValueError(f"{key} is published, so it must hold no user name or token.")


def _validate_due_dates(table: Any) -> dict[int, dt.datetime]:
    if not isinstance(table, dict):
        raise ValueError("due_dates must be a table, with lines like hw1 = 2027-01-22.")  # noqa: TRY004
    sets = {f"hw{week}": week for week in list_weeks()}
    due_dates = {}
    for key, value in table.items():
        if key not in sets:
            raise ValueError(
                f"unknown key due_dates.{key}. The sets are {', '.join(sets)}; any "
                "other key goes above the line [due_dates]."
            )
        if type(value) is dt.date:
            value = dt.datetime.combine(value, DEFAULT_DUE_TIME)
        if not isinstance(value, dt.datetime):
            raise ValueError(  # noqa: TRY004
                f"due_dates.{key} must be a date without quotes, such as 2027-01-22 or "
                f"2027-01-22 17:00:00, not {value!r}."
            )
        due_dates[sets[key]] = value
    return due_dates
