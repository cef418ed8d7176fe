"""Compiles every module in solvers/ that starts with a `# cython:` line."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Sizes are checked once, where bytes enter the compiled code; `python -m tests.fuzz` tests that.
DIRECTIVES = {"boundscheck": False, "cdivision": True, "auto_pickle": False}

extensions = [
    Extension(
        ".".join(path.with_suffix("").parts),
        [str(path)],
        include_dirs=["."],
        depends=[str(header) for header in Path("solvers").rglob("*.h")],
        extra_compile_args=["-O3", "-g0", *os.environ.get("CASEMILL_CFLAGS", "").split()],
    )
    for path in sorted(Path("solvers").rglob("*.py"))
    if path.read_text(encoding="utf-8").startswith("# cython:")
]

setup(
    ext_modules=cythonize(extensions, build_dir="build/cython", compiler_directives=DIRECTIVES),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
