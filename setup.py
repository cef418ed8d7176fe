"""Compiles every module in solvers/ that starts with a `# cython:` line."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

extensions = [
    Extension(".".join(path.with_suffix("").parts), [str(path)], extra_compile_args=["-O3"])
    for path in sorted(Path("solvers").rglob("*.py"))
    if path.read_text(encoding="utf-8").startswith("# cython:")
]

setup(ext_modules=cythonize(extensions, build_dir="build/cython"))
