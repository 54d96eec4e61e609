"""Build wheels into a folder: python wheels.py FOLDER [SYSTEM/PROCESSOR ...]. It needs Go, pip and setuptools."""

import os
import subprocess
import sys
from pathlib import Path

TARGETS = [f"{system}/{processor}" for system in ("linux", "darwin", "windows") for processor in ("amd64", "arm64")]

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for target in sys.argv[2:] or TARGETS:
        system, _, processor = target.partition("/")
        command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation", "--wheel-dir"]
        environment = {**os.environ, "GOOS": system, "GOARCH": processor}
        subprocess.run([*command, sys.argv[1], str(Path(__file__).resolve().parent)], env=environment, check=True)
