"""Solving, checking and judging a user's own solution from the page."""

import shlex

from playwright.sync_api import expect

from tests.support.scene import PROBE
from tests.support.trees import make_folder
from tests.web.actions import button, download, drop, fits_a_phone

SUMS = "4\n1 2\n3 4\n5 6\n7 8\n"
ANSWERS = "3\n7\n11\n15\n"
RIGHT = "for _ in range(int(input())):\n    a, b = map(int, input().split())\n    print(a + b)\n"
WRONG = RIGHT.replace("a + b", "a + b + (a == 3)")
LEAKY = "seen = []\n" + RIGHT.replace("a + b)", "a + b + (a == 7 and 1 in seen)); seen += [a]")
CRASHING = "import os\n" + RIGHT.replace("print(a + b)", "print(os.abort() if a == 5 else a + b)")


def check(page, files):
    page.goto("/")
    drop(page, {"sums.in": SUMS, "sums.ans": ANSWERS, **files})
    button(page, "Check").click()


def test_a_pasted_solution_gives_its_output_and_can_be_mended_after_back(page):
    page.goto("/")
    page.get_by_label("Or paste the solution").fill("int main() { return <b>; }")
    page.get_by_label("Or paste the input").fill(SUMS)
    button(page, "Solve").click()
    expect(page.locator("#reason")).to_contain_text("Choose the language")
    page.get_by_label("Language").select_option("cpp")
    button(page, "Solve").click()
    expect(page.locator("#error")).to_contain_text("return <b>;")
    assert fits_a_phone(page)
    page.go_back()
    expect(page.get_by_label("Or paste the input")).to_have_value(SUMS)
    page.get_by_label("Or paste the solution").fill(RIGHT)
    page.get_by_label("Language").select_option("python")
    button(page, "Solve").click()
    expect(page.locator("#output pre")).to_have_text(ANSWERS)
    expect(page.locator("#remarks")).to_contain_text("4 cases")
    assert download(page, "Download output") == ("pasted.ans", ANSWERS)


def test_a_check_tells_what_its_report_tells(page):
    check(page, {"sol.py": WRONG})
    expect(page.locator("#state")).to_have_text("wrong-answer")
    expect(page.locator("#verdicts")).to_contain_text("3 of 4 cases accepted")
    expect(page.locator("#bad mark")).to_have_text(["7", "8"])
    assert download(page, "Download case 2") == ("sums-2.in", "1\n3 4\n")
    assert fits_a_phone(page)
    page.locator("#bad").get_by_role("link", name="See all").click()
    expect(page.get_by_role("columnheader", name="Expected")).to_be_visible()
    expect(page.locator("#cases mark")).to_have_text(["7", "8"])

    check(page, {"sol.py": LEAKY})
    expect(page.locator("#state")).to_have_text("leftover-state")
    expect(page.locator("#leftover")).to_contain_text("is not reset between cases")
    assert download(page, "Download cases 1 and 4") == ("sums-1-4.in", "2\n1 2\n7 8\n")

    check(page, {"sol.py": CRASHING})
    expect(page.locator("#bad")).to_contain_text("SIGABRT")

    check(page, {"sol.cpp": "int main() { return <b>; }"})
    expect(page.locator("#state")).to_have_text("compile-error")
    expect(page.locator("#error")).to_contain_text("return <b>;")
    page.goto("/")
    newest = ["compile-error", "runtime-error", "leftover-state", "wrong-answer"]
    assert page.locator("#job-list .badge.bad").all_inner_texts()[:4] == newest


def test_an_open_page_accepts_nothing_until_the_whole_file_is_judged(page, server, tmp_path):
    gate, script = tmp_path / "gate", tmp_path / "surplus.py"
    script.write_text(
        "import os, sys, time\ntags = [line.split()[0] for line in sys.stdin]\n"
        f"while tags[1:] and not os.path.exists({str(gate)!r}): time.sleep(0.05)\n"
        "print(*tags, *['surplus'] * bool(tags[1:]), sep='\\n')\n"
    )
    (tmp_path / "held.in").write_text("1 echo 0\n2 echo 0\n")

    page.goto("/")
    server.cli.start("check", PROBE, tmp_path / "held.in", "--program", f"python3 {script}")
    page.locator("#job-list .who a", has_text="held.in").click()
    expect(page.locator("#stage")).to_contain_text("whole file")
    expect(page.locator("#cases .badge")).to_have_text(["pending", "pending"])
    expect(page.locator("main .badge.good")).to_have_count(0)
    gate.touch()
    expect(page.locator("#whole .bad")).to_be_visible()
    expect(page.locator("#state .bad")).to_be_visible()


def test_programs_are_judged_on_a_published_problem_and_shown_side_by_side(page, server, tmp_path):
    tests = {"1.in": "1\n1 1\n", "1.ans": "2\n", "2.in": SUMS, "2.ans": ANSWERS}
    folder = make_folder(tmp_path / "sums", tests)
    server.cli("publish", folder)
    for name, source, verdict in ("a.py", RIGHT, "accepted"), ("b.py", WRONG, "wrong-answer"):
        page.goto("/")
        page.get_by_label("Problem").select_option("sums")
        expect(page.get_by_label("Or paste the input")).to_be_disabled()
        drop(page, {name: source})
        button(page, "Judge").click()
        expect(page.locator("#state")).to_have_text(verdict)
    cells = page.locator("#matrix td a").all_inner_texts()
    assert [cell.split()[0] for cell in cells] == ["AC", "AC", "AC", "WA"]
    expect(page.locator("#cases tbody th")).to_have_text(["1.in", "2.in"])
    expect(page.locator("#bad mark")).to_have_text(["7", "8"])
    expect(page.locator("#passed td")).to_have_text(["2", "1"])
    expect(page.locator("#timing-note")).to_contain_text("leave out the 1 that failed")
    assert fits_a_phone(page)

    _, *words = shlex.split(page.locator("#find-case pre").inner_text())
    for name, text in {**tests, "b.py": WRONG}.items():
        (server.cli.folder / name).write_text(text)
    assert [bad["case"] for bad in server.cli.json(*words, code=1)["bad"]] == [2]

    page.locator("#bad").get_by_role("link", name="2.in").click()
    assert download(page, "Download input") == ("2.in", SUMS)
    page.goto("/workers")
    expect(page.locator("#worker-list")).to_contain_text("Runs uploaded code in a sandbox")
    expect(page.locator("#worker-list")).to_contain_text("python")


def test_pages_stay_small_and_mark_a_late_difference_in_huge_answers(page, server):
    row = "12345 " * 1_000_000
    job = server.client.check(
        file=b"2\n1 2\n3 4\n",
        output=f"{row}8\n{row}1  2\n".encode(),
        expect=f"{row}7\n{row}1 2\n".encode(),
    ).wait()
    for path, marks in ("", ["7", "8", "␣", "␣␣"] * 2), ("/cases/1", ["8", "7"]):
        assert len(page.goto(f"/jobs/{job.id}{path}").body()) < 100_000
        expect(page.locator("mark")).to_have_text(marks)
