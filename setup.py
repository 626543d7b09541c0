"""Builds the shared library with CMake, and puts it into the Python package. TENON_LIBRARY names one that is built."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildLibrary(build_ext):  # type: ignore[misc]
    def get_ext_filename(self, fullname: str) -> str:
        """ctypes loads it, so its name needs no version of Python."""
        return fullname.replace(".", "/") + ".so"

    def build_extension(self, extension: Extension) -> None:
        library = os.environ.get("TENON_LIBRARY")
        if not library:
            options = ["-DTENON_PROGRAMS=OFF", "-DTENON_WERROR=OFF"]
            subprocess.run(["cmake", "--preset", "release", "-B", self.build_temp, *options], check=True)
            subprocess.run(["cmake", "--build", self.build_temp, "--target", "tenon_shared"], check=True)
            library = f"{self.build_temp}/libtenon.so"
        packaged = Path(self.get_ext_fullpath(extension.name))
        packaged.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, packaged)


setup(
    version=re.findall(r"project\(tenon VERSION (\S+)", Path("CMakeLists.txt").read_text())[0],
    ext_modules=[Extension("tenon.libtenon", sources=[])],
    cmdclass={"build_ext": BuildLibrary},
    options={"build": {"build_base": "build-python"}},
)
