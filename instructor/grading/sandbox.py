"""Confine a student's process with bubblewrap and resource limits.

The process gets new namespaces (no network, no other process), an empty environment,
read-only packages and one writable tmpfs. The kernel kills all its descendants when
it exits. The caller reads its pipes, and so limits their size.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

lazy import matplotlib

from instructor.grading import GradingError
from instructor.paths import ROOT

WORKING_DIRECTORY = "/tmp"
PACKAGE_DIRECTORY = Path("/packages")
STUDENT_PACKAGES = (ROOT / "lecture_lib", ROOT / "course_kit")
# Only these entries of an installation prefix are mounted, because the repository can
# be inside one: /usr/src/app, or a virtual environment created with `venv .`.
PREFIX_ENTRIES = ("bin", "lib", "lib64", "share", "pyvenv.cfg")
SYSTEM_FILES = ("/etc/ld.so.cache", "/etc/alternatives", "/etc/fonts")
NOBODY_ID = 65534  # Linux's overflow user and group id
# The settings of a worker's libraries, in the sandbox or outside it.
LIBRARY_ENVIRONMENT = {
    # The jobs already fill the cores, and each thread counts as a process.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MPLBACKEND": "agg",
}
UNAVAILABLE_MESSAGE = (
    "Students' code cannot be confined: {cause}\n"
    "Grade on Linux or in WSL 2, with bubblewrap installed (sudo apt install "
    "bubblewrap); docs/grading.md has the details. To run the code with your own "
    "permissions instead, pass --unconfined to python -m instructor.grade."
)


@dataclass(frozen=True)
class Sandbox:
    """Builds confined command lines. `memory_bytes` is the limit of each process."""

    confined: bool = True
    # Empirical: ample for every solution.
    memory_bytes: int = 2 * 2**30
    disk_bytes: int = 100 * 2**20
    process_count: int = 16

    def wrap_command(
        self, command: Sequence[str], modules: Sequence[Path] = ()
    ) -> list[str]:
        """Return a command line that runs `command` in the sandbox.

        `modules` are files or directories of this repository that the command may
        import, in addition to STUDENT_PACKAGES. Inherited file descriptors stay open.
        If `confined` is false, `command` is returned as it is.
        """
        if not self.confined:
            return list(command)
        environment = LIBRARY_ENVIRONMENT | {
            "LANG": "C.UTF-8",
            "HOME": WORKING_DIRECTORY,
            "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
            "PYTHONPATH": str(PACKAGE_DIRECTORY),
        }
        return [
            # --clearenv would leave the variables readable in /proc/1/environ.
            *("env", "-i", *(f"{name}={value}" for name, value in environment.items())),
            *("bwrap", "--die-with-parent", "--new-session"),
            *("--unshare-ipc", "--unshare-net", "--unshare-pid", "--unshare-uts"),
            *self._build_mount_arguments(modules),
            *_build_user_arguments(),
            "prlimit",
            f"--as={self.memory_bytes}",
            f"--nproc={self.process_count}",
            f"--fsize={self.disk_bytes}",
            "--core=0",
            *command,
        ]

    def check_available(self) -> None:
        """Raise GradingError unless a confined process can import numpy."""
        if not self.confined:
            return
        if not shutil.which("bwrap"):
            raise GradingError(
                UNAVAILABLE_MESSAGE.format(cause="bwrap is not installed.")
            )
        command = self.wrap_command([sys.executable, "-c", "import numpy"])
        probe = subprocess.run(command, capture_output=True, text=True, check=False)
        if probe.returncode:
            cause = probe.stderr.strip().rpartition("\n")[2]
            raise GradingError(UNAVAILABLE_MESSAGE.format(cause=cause))

    def _build_mount_arguments(self, modules: Sequence[Path]) -> list[str]:
        arguments = ["--proc", "/proc", "--dev", "/dev"]
        for directory in (WORKING_DIRECTORY, "/dev/shm"):
            arguments += ["--perms", "1777", "--size", str(self.disk_bytes)]
            arguments += ["--tmpfs", directory]
        mounts = {path: path for path in _list_installed_paths()}
        for module in (*STUDENT_PACKAGES, *modules):
            mounts[PACKAGE_DIRECTORY / module.relative_to(ROOT)] = module
        # Rebuilding matplotlib's font cache would take seconds in each notebook.
        cache_directory = Path(WORKING_DIRECTORY, ".cache", "matplotlib")
        for path in (cache_directory.parent, cache_directory):
            arguments += ["--perms", "0777", "--dir", str(path)]
        mounts |= {cache_directory / path.name: path for path in _list_font_caches()}
        for target, source in mounts.items():
            # Without --dir, only the owner could enter the parent directories.
            arguments += ["--dir", str(target.parent)]
            arguments += ["--ro-bind", str(source), str(target)]
        arguments += ["--remount-ro", "/dev", "--remount-ro", "/"]
        return [*arguments, "--chdir", WORKING_DIRECTORY]


def _list_installed_paths() -> Iterator[Path]:
    """Yield the paths that hold system libraries, Python and its packages."""
    executable = Path(sys.executable)
    prefixes = ["/", "/usr", "/usr/local", sys.base_prefix, sys.prefix]
    prefixes += [str(executable.resolve().parents[1])]
    if home := getattr(sys, "_home", None):  # what a virtual environment links to
        prefixes += [str(Path(home).parent)]
    paths = [Path(prefix, entry) for prefix in prefixes for entry in PREFIX_ENTRIES]
    yield from filter(Path.exists, [*paths, *map(Path, SYSTEM_FILES)])


def _list_font_caches() -> list[Path]:
    return list(Path(matplotlib.get_cachedir()).glob("fontlist-*.json"))


def _build_user_arguments() -> list[str]:
    """Enter a user namespace, in which RLIMIT_NPROC counts this sandbox alone."""
    user_namespace = ["--unshare-user", "--disable-userns", "--"]
    if os.geteuid() != 0:
        return user_namespace
    # The kernel exempts root from RLIMIT_NPROC even there, so change the user first.
    return [
        *("--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"),
        *(
            "--",
            "setpriv",
            f"--reuid={NOBODY_ID}",
            f"--regid={NOBODY_ID}",
            "--clear-groups",
        ),
        *("--inh-caps=-all", "bwrap", "--dev-bind", "/", "/", *user_namespace),
    ]
