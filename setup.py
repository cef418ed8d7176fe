"""Compiles every module that starts with a `# cython:` line, and each that is written in C."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Sizes are checked once, where bytes enter the compiled code; `python -m tests.fuzz` tests that.
DIRECTIVES = {"boundscheck": False, "cdivision": True, "auto_pickle": False}


def _headers(module: Path) -> list[Path]:
    return [*module.parent.glob("*.h"), *Path(module.parts[0], "grid").glob("*.h")]


def _extension(path: Path) -> Extension:
    return Extension(
        ".".join(path.with_suffix("").parts),
        [str(path)],
        include_dirs=["."],
        depends=[str(header) for header in _headers(path)],
        extra_compile_args=["-O3", "-g0", *os.environ.get("CASEMILL_CFLAGS", "").split()],
        py_limited_api=path.suffix == ".c",
    )


extensions = [
    _extension(path)
    for package in ("casemill_core", "solvers")
    for path in sorted([*Path(package).rglob("*.py"), *Path(package).rglob("*.c")])
    if path.suffix == ".c" or path.read_text(encoding="utf-8").startswith("# cython:")
]

setup(
    ext_modules=cythonize(extensions, build_dir="build/cython", compiler_directives=DIRECTIVES),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
