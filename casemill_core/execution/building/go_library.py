"""Go's standard library, compiled once for all sandboxed builds.

Since 1.20 Go ships only its source, and a sandboxed build starts with an empty cache, so each
would take ten seconds. No program has a part in making this copy, and builds can only read it.
"""

from dataclasses import replace
from pathlib import Path

from casemill_core.execution.cache import cached_folder, key_of
from casemill_core.execution.executable import Executable
from casemill_core.execution.outcome import Outcome
from casemill_core.execution.sandboxes.toolchains import identity
from solvers.limits import Limits

_PACKAGES = """bufio bytes cmp container/heap container/list container/ring fmt io/ioutil log maps
math/big math/bits math/cmplx math/rand os regexp runtime/debug slices sort strconv strings time"""
_MAKE = """test "$("$0" list -f {{.Stale}} fmt)" = true || exit 0
exec "$0" install -pkgdir . $("$0" list -deps -e -f '{{if .Standard}}{{.ImportPath}}{{end}}' $1)"""


def build_go(build: Executable, limits: Limits) -> Outcome:
    """Run a `go build` command with the compiled library, unless this Go brings its own."""
    go = build.words[0]

    def fill(folder: Path) -> None:
        make = Executable(("sh", "-c", _MAKE, go, _PACKAGES), folder, build.sandbox)
        make.run_build(Limits(seconds=600))

    key = key_of("go", identity(Path(go)), _PACKAGES, build.sandbox.local)
    held = cached_folder(key, fill, "headers", shared=True)
    library = {str(path.relative_to(held.path)): path for path in held.path.rglob("*.a")}
    if not library:
        return build.run_build(limits)
    start = replace(build, words=(go, "build", "-pkgdir"))
    return start.run_build(limits, {"library": library}, build.words[2:])
