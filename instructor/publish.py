"""Push the released course and its book to the students' repository."""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from instructor.book.build import build_book
from instructor.errors import CommandError, exit_on_error
from instructor.leaks import find_leaks
from instructor.paths import ROOT
from instructor.release import add_through_option, load_release_settings, write_release
from instructor.settings import Settings

# GitHub Pages serves a branch's root or this directory.
SITE_DIRECTORY = "docs"
# Lists the files of the last publication, so that the next removes no others.
MANIFEST = ".published"


def write_publication(directory: Path, settings: Settings) -> None:
    """Write everything that the students' repository gets into `directory`."""
    write_release(directory, settings)
    build_book(directory / SITE_DIRECTORY, settings)
    # A kernel imports from its notebook's directory first. So a hub needs only the
    # dependencies, and each week's checks arrive with its notebooks.
    for parent in (directory / "notebooks", directory / "notebooks" / "homework"):
        for package in ("course_kit", "lecture_lib"):
            target = (directory / package).relative_to(parent, walk_up=True)
            (parent / package).symlink_to(target, target_is_directory=True)


def publish_release(repository: str, settings: Settings) -> bool:
    """Commit the release to `repository` and push it. Return whether it changed."""
    with tempfile.TemporaryDirectory() as name:
        clone, publication = Path(name, "clone"), Path(name, "publication")
        run_git(Path.cwd(), "clone", "--no-local", "--", repository, str(clone))
        if (clone / "instructor" / "homework").exists():
            raise CommandError(
                f"{repository} contains the homework masters. Publish to a separate, "
                "empty repository."
            )
        write_publication(publication, settings)
        _replace_published_files(clone, publication)
        if leaks := sorted(find_leaks(clone)):
            lines = [f"{Path(file).relative_to(clone)}: {name}" for file, name in leaks]
            raise CommandError(
                "\n".join(
                    ["Nothing was pushed. These files contain solutions:", *lines]
                )
            )
        run_git(clone, "add", "--all", "--force")
        if not run_git(clone, "status", "--porcelain"):
            return False
        # The repository is public, so the commit has no email address.
        identity = ["-c", f"user.name={settings.title}", "-c", "user.email="]
        message = f"Publish {describe_release(settings)}"
        run_git(clone, *identity, "commit", "--no-gpg-sign", "--message", message)
        run_git(clone, "push", "origin", "HEAD")
    return True


def describe_release(settings: Settings) -> str:
    return f"through week {settings.through}" if settings.through else "every week"


def run_git(directory: Path, *arguments: str) -> str:
    result = subprocess.run(
        ["git", *arguments], cwd=directory, capture_output=True, text=True, check=False
    )
    if result.returncode:
        raise CommandError(
            f"Nothing was published. git failed:\n{result.stderr.strip()}"
        )
    return result.stdout


def _replace_published_files(clone: Path, publication: Path) -> None:
    names = sorted(
        (parent / name).relative_to(publication).as_posix()
        for parent, _, file_names in publication.walk()
        for name in file_names
    )
    (publication / MANIFEST).write_text("\n".join(names), "utf-8")
    if (clone / MANIFEST).exists():
        arguments = [
            "rm",
            "--quiet",
            "--ignore-unmatch",
            f"--pathspec-from-file={MANIFEST}",
        ]
        run_git(clone, "--literal-pathspecs", *arguments)
    shutil.copytree(publication, clone, symlinks=True, dirs_exist_ok=True)


@exit_on_error()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--repository",
        help="where to push, such as an SSH address (default: repository_url)",
    )
    add_through_option(parser)
    options = parser.parse_args()
    settings = load_release_settings(options.through)
    repository = options.repository or settings.repository_url
    if not repository:
        raise CommandError(
            f"Set repository_url in {ROOT / 'course.toml'} to the students' repository."
        )
    outcome = (
        "Published" if publish_release(repository, settings) else "Already published"
    )
    print(f"{outcome} {describe_release(settings)} to {repository}")


if __name__ == "__main__":
    main()
