"""The foretune binary, which makes every decision."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foretune._result import Result

PATH = str(Path(__file__).parent / "bin" / ("foretune.exe" if sys.platform == "win32" else "foretune"))

# A process is kept from the terminal's Ctrl-C, which must leave it able to record the study and to read it.
APART: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    APART = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


class Error(Exception):
    """Something that foretune refuses or cannot do, in its own words."""

    result: Result | None = None
    """From optimize, the study that found no best trial."""


def output(*arguments: str) -> str:
    """Run a subcommand, and return what it prints."""
    done = subprocess.run([PATH, *arguments], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", **APART)
    if done.returncode:
        raise Error(done.stderr.strip().removeprefix("foretune: "))
    return str(done.stdout)


def main() -> None:
    """Be the binary, as the command that pip puts on the PATH."""
    command = [PATH, *sys.argv[1:]]
    if sys.platform == "win32":  # which cannot replace a process
        signal.signal(signal.SIGINT, lambda *_: None)  # the binary gets Ctrl-C too
        sys.exit(subprocess.call(command))
    for name in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and trainers would inherit that
        signal.signal(name, signal.SIG_DFL)
    os.execv(PATH, command)
