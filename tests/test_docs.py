"""The manual is held to the product: its commands run, its links lead somewhere, and its figures
are the benchmarks' latest."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from benchmarks import page as figures
from tests.support import needs
from tests.support.commands import CASEMILL, ROOT
from tests.support.servers import free_port

HOW_TOS = [ROOT / "README.md", *sorted((ROOT / "docs" / "how-to").glob("*.md"))]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
# Times, ids and digests differ from run to run.
VARYING = re.compile(r"[\d.]+ (µs|ms|s)\b|\b\d+\.\d\d\b|\b[0-9a-f]{12,16}\b")
PARTING = "@@@"


def steady(text):
    return "".join(" ".join(VARYING.sub("#", line).split()) + "\n" for line in text.splitlines())


def pattern(shown):
    """A line of `...` stands for any lines, and `...` after a text for the rest of its line."""
    lines = (re.escape(line) for line in steady(shown).splitlines())
    dots = re.escape("...")
    return "".join("(?s:.*)" if line == dots else line.replace(dots, ".*") + "\n" for line in lines)


@pytest.mark.parametrize("page", HOW_TOS, ids=lambda page: page.stem)
def test_a_how_to_works_as_written(cli, request, page):
    text = page.read_text().replace("8640", str(free_port()))
    if "--allow-code" in text:
        needs.program("bwrap")
    if "postgresql://" in text:
        text = re.sub(r"postgresql://\S+", request.getfixturevalue("postgres_url"), text)
        text = re.sub(r"redis://\S+", request.getfixturevalue("redis_server").url, text)
    session = "".join(re.findall(r"```console\n(.*?)```", text, re.DOTALL))
    steps = [step.split("\n", 1) for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]]
    shutil.copytree(ROOT / "examples", cli.folder / "examples")
    script = "".join(f"{command}\necho {PARTING}\n" for command, _ in steps)
    printed = subprocess.check_output(
        ["bash", "-c", f"exec 2>&1\ntrap 'kill $(jobs -p) 2>/dev/null; wait' EXIT\n{script}"],
        cwd=cli.folder,
        env={**cli.env, "COLUMNS": "100", "PATH": f"{Path(CASEMILL).parent}:{cli.env['PATH']}"},
        text=True,
    )
    assert steps
    for (command, shown), output in zip(steps, printed.split(f"{PARTING}\n")[:-1], strict=True):
        assert re.fullmatch(pattern(shown), steady(output)), f"{command}\n{output}"


def test_every_link_leads_to_a_file_and_its_heading():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_the_pages_hold_the_latest_figures():
    documents = figures.documents(figures.load())
    assert [path.name for path, text in documents.items() if path.read_text() != text] == []
