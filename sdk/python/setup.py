"""Compile the foretune binary into the package, for the system that GOOS and GOARCH name, or else for this one."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

HERE = Path(__file__).resolve().parent

# The binary is static, so one Linux wheel suits both C libraries. Go 1.26 needs macOS 12.
PLATFORMS = {
    "linux amd64": "manylinux2014_x86_64.musllinux_1_1_x86_64",
    "linux arm64": "manylinux2014_aarch64.musllinux_1_1_aarch64",
    "darwin amd64": "macosx_12_0_x86_64",
    "darwin arm64": "macosx_12_0_arm64",
    "windows amd64": "win_amd64",
    "windows arm64": "win_arm64",
}


def go(*arguments: str) -> str:
    if not shutil.which("go") or not (HERE.parents[1] / "go.mod").exists():
        raise SystemExit(
            "Building foretune needs Go on the PATH, and its whole repository. A built wheel needs neither."
        )
    environment = {**os.environ, "CGO_ENABLED": "0"}
    return " ".join(
        subprocess.check_output(["go", *arguments], cwd=HERE.parents[1], env=environment, text=True).split()
    )


class Build(build_py):
    def run(self) -> None:
        super().run()
        folder = (HERE if self.editable_mode else Path(self.build_lib).resolve()) / "foretune" / "bin"
        shutil.rmtree(folder, ignore_errors=True)  # it may hold another system's
        go("build", "-ldflags=-s", "-o", f"{folder}{os.sep}", "./cmd/foretune")


class Wheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", PLATFORMS.get(go("env", "GOOS", "GOARCH")) or super().get_tag()[2]


class Native(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(cmdclass={"build_py": Build, "bdist_wheel": Wheel}, distclass=Native)
