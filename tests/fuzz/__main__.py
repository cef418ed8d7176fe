"""Builds the scanner and kernels under ASan and UBSan in a scratch folder, and fuzzes them."""

import argparse
import os
import random
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
SANITIZERS = "-fsanitize=address,undefined -fno-sanitize-recover=all"
# The values of CASEMILL_VECTORS in native.h. The last is the default, whatever the machine.
ROW_PACKERS = {"portable": "-DCASEMILL_VECTORS=0", "sse2": "-DCASEMILL_VECTORS=1", "default": ""}


def build(folder, define):
    # Only the scanner packs rows, so the kernels are built once.
    for stale in folder.rglob("scanner*.so"):
        stale.unlink()
    flags = {
        "CASEMILL_CFLAGS": f"-O1 -g -fno-wrapv -fno-omit-frame-pointer {SANITIZERS} {define}",
        "LDFLAGS": SANITIZERS,
    }
    command = [sys.executable, "setup.py", "build_ext", "--inplace"]
    done = subprocess.run(command, cwd=folder, env=os.environ | flags, capture_output=True)
    if done.returncode:
        sys.exit(f"{done.stderr.decode()}\nThe sanitized build failed; it needs gcc and libasan.")


def sanitized_environment(folder):
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC"))
    runtime = subprocess.check_output([*compiler, "-print-file-name=libasan.so"], text=True)
    return os.environ | {
        "LD_PRELOAD": runtime.strip(),
        # Filled memory shows a kernel that counts on zeros. Python itself never frees everything.
        "ASAN_OPTIONS": "detect_leaks=0:max_malloc_fill_size=65536:malloc_context_size=0",
        "PYTHONMALLOC": "malloc",
        "PYTHONPATH": os.pathsep.join([str(folder), str(ROOT)]),
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="not counting the builds")
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="the first round")
    options = parser.parse_args()
    packers = dict(ROW_PACKERS)
    if os.uname().machine != "x86_64":
        packers = {"default": ""}
    with tempfile.TemporaryDirectory(prefix="casemill-fuzz-") as scratch:
        folder = Path(scratch)
        built = shutil.ignore_patterns("*.so", "__pycache__")
        for package in ("casemill_core", "solvers"):
            shutil.copytree(ROOT / package, folder / package, ignore=built)
        shutil.copy(ROOT / "setup.py", folder)
        for name, define in packers.items():
            seed, seconds = options.seed, options.seconds / len(packers)
            print(f"{name} row packer: building, then {seconds:g} s from seed {seed}", flush=True)
            build(folder, define)
            command = [sys.executable, "-m", "tests.fuzz.rounds", str(seed), str(seconds)]
            if subprocess.run(command, cwd=folder, env=sanitized_environment(folder)).returncode:
                last = (folder / "round").read_text() if (folder / "round").exists() else seed
                sys.exit(f"Failed. To start at that round: python -m tests.fuzz --seed {last}")


main()
