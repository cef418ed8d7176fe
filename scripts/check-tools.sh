#!/bin/sh
# Says plainly what a build lacks, before pip says it obscurely. Usage: check-tools.sh PYTHON
python=$1
compiler=${CC:-cc}

lacking() {
    echo "casemill needs $1." >&2
    exit 1
}

"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
    lacking "Python 3.11 or later, and '$python' is not that. Name one with: make PYTHON=..."
"$python" -c 'import ensurepip, venv' 2>/dev/null ||
    lacking "Python's venv module. On Debian or Ubuntu: apt install python3-venv"
$compiler --version >/dev/null 2>&1 ||
    lacking "a C compiler, and '$compiler' does not run. On Debian or Ubuntu: apt install gcc"
headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
[ -f "$headers/Python.h" ] ||
    lacking "Python's C headers. On Debian or Ubuntu: apt install python3-dev"
