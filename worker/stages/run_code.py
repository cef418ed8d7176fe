"""The one stage of a `/run_code` request: build a program, run it once, and write the reply.

The job's input is the request and its report the reply, both in SandboxFusion's JSON.
"""

import json
import signal
import time
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from casemill_core.execution.building.builds import CompileError, build_source
from casemill_core.execution.executable import Outcome, Stop
from casemill_core.execution.languages import language_named
from casemill_core.execution.program import SourceCode
from db import attachments
from db.attachments import Attachment
from db.stage_results import StageResult
from db.tasks import Lease
from solvers.errors import BuildError
from solvers.limits import Limits
from worker.stages.context import JobContext

#: Of each stream, and of the fetched files.
MOST_OUTPUT_BYTES = 16 << 20

_OUT_OF_TIME = (Stop.TIME, Stop.WALL_TIME)
_OUR_FAULTS = (Stop.START, Stop.DISK, Stop.LOST)


def run_stage(job: JobContext, lease: Lease) -> StageResult:
    request = json.loads(b"".join(attachments.read(job.database, job.key, Attachment.INPUT)))
    reply: dict[str, Any] = {"message": "", "compile_result": None, "run_result": None, "files": {}}
    reply |= _build_and_run(job, request)
    succeeded = (reply["run_result"] or {}).get("return_code") == 0
    reply |= {"status": "Success" if succeeded else "Failed", "executor_pod_name": None}
    return StageResult(report=json.dumps(reply).encode())


def _build_and_run(job: JobContext, request: Mapping[str, Any]) -> dict[str, Any]:
    language = language_named(request["language"])
    # To its clients a script is not compiled, so its syntax error is the run's failure.
    is_script = "{main}" in language.run
    files = {path: b64decode(content) for path, content in request["files"].items()}
    main = f"_main{language.endings[0]}"
    sources = {**({} if is_script else files), main: _encoded(request["code"])}
    started = time.monotonic()
    try:
        code, limits = SourceCode(main, language.name, sources), Limits(request["compile_timeout"])
        sandbox = job.catalog.isolated_sandbox("this code")
        program = build_source(code, sandbox, limits, checked=False)
    except CompileError as error:
        if error.outcome:
            failed = _result(error.outcome, b"", error.messages.encode())
        else:
            failed = _finished(1, time.monotonic() - started, b"", error.messages.encode())
        return {"run_result" if is_script else "compile_result": failed}
    compiled = None if is_script else _finished(0, time.monotonic() - started, b"", b"")
    if language.name == "java":  # SandboxFusion turns assertions on, and tests count on them.
        program = replace(program, words=(program.words[0], "-ea", *program.words[1:]))
    memory_mb = request["memory_limit_MB"]
    run = program.run(
        [_encoded(request["stdin"] or "")],
        Limits(request["run_timeout"], memory_mb if memory_mb > 0 else None),
        MOST_OUTPUT_BYTES,
        work_files=files,
        fetch=request["fetch_files"].values(),
        max_stderr=MOST_OUTPUT_BYTES,
    )
    return {
        "message": "" if run.stop in (Stop.NONE, *_OUT_OF_TIME) else run.detail.error,
        "compile_result": compiled,
        "run_result": _result(run, run.output, run.stderr),
        "files": {
            asked: b64encode(run.fetched[path]).decode()
            for asked, path in request["fetch_files"].items()
            if path in run.fetched
        },
    }


def _result(run: Outcome, stdout: bytes, stderr: bytes) -> dict[str, Any]:
    """Raises BuildError where the fault is not the program's."""
    if run.stop in _OUR_FAULTS:
        raise BuildError(run.detail.error or "")
    code = -(run.signal or signal.SIGKILL) if run.exit_code is None else run.exit_code
    result = _finished(code, run.nanoseconds / 1e9, stdout, stderr)
    if run.stop in _OUT_OF_TIME:
        result |= {"status": "TimeLimitExceeded", "return_code": None}
    return result


def _finished(code: int, seconds: float, stdout: bytes, stderr: bytes) -> dict[str, Any]:
    return {
        "status": "Finished",
        "execution_time": seconds,
        "return_code": code,
        "stdout": stdout.decode(errors="replace"),
        "stderr": stderr.decode(errors="replace"),
    }


def _encoded(text: str) -> bytes:
    """A model may write half a surrogate pair, which is then the program's trouble."""
    return text.encode(errors="surrogatepass")
