"""JupyterLab and the formgrader on loopback, for browser tests and benchmarks."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time

from instructor.book.browser import TIMEOUT_MS

OPTIONS = (
    *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
    "--expose-app-in-browser",
    "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
)
PRINTED_URL = re.compile(r"http://127\.0\.0\.1:\d+/\S+token=\w+\n")
SESSION = "window.jupyterapp?.shell.currentWidget?.sessionContext"


@contextlib.contextmanager
def run_jupyter_server(python_arguments, working_directory, home):
    """Start a server that keeps its state in `home`, and yield the URL it prints."""
    home.mkdir(exist_ok=True)
    variables = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR")
    log_path = home / "server.log"
    with (
        log_path.open("w") as log,
        subprocess.Popen(
            [sys.executable, *python_arguments, *OPTIONS],
            cwd=working_directory,
            env=os.environ | dict.fromkeys(variables, str(home)),
            stderr=log,
        ) as server,
    ):
        try:
            deadline = time.monotonic() + TIMEOUT_MS / 1000
            while not (url := PRINTED_URL.search(log_path.read_text())):
                assert server.poll() is None, log_path.read_text()
                assert time.monotonic() < deadline
                time.sleep(0.2)
            yield url[0].strip()
        finally:
            server.terminate()


@contextlib.contextmanager
def run_formgrader(grading_directory, home):
    """Start `make mark` on loopback, yield its details, and stop it with Ctrl-C."""
    names = ("CONFIG_DIR", "DATA_DIR", "RUNTIME_DIR")
    command = [
        *(sys.executable, "-m", "instructor.mark", "--into", grading_directory),
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
    ]
    environment = os.environ | {f"JUPYTER_{name}": str(home) for name in names}
    with subprocess.Popen(command, env=environment) as server:
        try:
            deadline = time.monotonic() + TIMEOUT_MS / 1000
            while not (home / f"jpserver-{server.pid}-open.html").exists():
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            yield json.loads((home / f"jpserver-{server.pid}.json").read_text())
        finally:
            server.send_signal(signal.SIGINT)
            server.wait(TIMEOUT_MS / 1000)
    assert server.returncode == 0


def wait_for_kernel(page):
    page.wait_for_function(
        f"{SESSION}?.session?.kernel?.status === 'idle'", timeout=TIMEOUT_MS
    )
