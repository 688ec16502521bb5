import datetime as dt

import pytest

from instructor.settings import SETTINGS_PATH, SettingsError, load_settings


def load_settings_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "course.toml").write_bytes(text.encode(encoding))
    return load_settings(tmp_path / "course.toml")


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ('instrutor = "A"', "instrutor. Expected instructor"),
        ("title = 543", "title must be text"),
        ('title = " "', "title must not be empty"),
        ("term = Spring", "term = Spring"),
        ("term = “Spring”", "straight double quotes"),
        ('through = "3"', "through must be a week"),
        ("through = 0", "through must be a week"),
        ("through = true", "through must be a week"),
        ('site_url = "example.org"', "site_url must be a URL"),
        ('site_url = "javascript:alert(1)"', "site_url must be a URL"),
        ('repository_url = "https://a:b@example.org/c"', "repository_url is published"),
        ('hub_url = "https://example.org"', "hub_url is set, so repository_url"),
        ("due_dates = 2027-01-22", "due_dates must be a table"),
        ('[due_dates]\nhw1 = "Friday"', "due_dates.hw1 must be a date"),
        ("[due_dates]\nhw1 = 2027-02-30", "hw1 = 2027-02-30"),
        ("[due_dates]\nhw99 = 2027-01-22", "due_dates.hw99"),
        ("[due_dates]\nthrough = 3", "goes above the line"),
    ],
)
def test_error_names_the_key(tmp_path, text, key):
    with pytest.raises(SettingsError, match=f"^course.toml: .*{key}"):
        load_settings_text(tmp_path, text)


def test_file_saved_on_windows_is_read_or_explained(tmp_path):
    text = 'term = "Été"\r\n[due_dates]\r\nhw2 = 2027-01-22\r\n'
    settings = load_settings_text(tmp_path, text, "utf-8-sig")
    assert settings.term == "Été"
    assert settings.due_dates == {2: dt.datetime.fromisoformat("2027-01-22 23:59:59")}
    with pytest.raises(SettingsError, match="Save it as UTF-8"):
        load_settings_text(tmp_path, text, "cp1252")


def test_commented_examples_are_valid(tmp_path):
    text = SETTINGS_PATH.read_text("utf-8").replace("# hw", "hw")
    settings = load_settings_text(tmp_path, text.replace("# through =", "through ="))
    assert settings.through
    assert settings.due_dates
