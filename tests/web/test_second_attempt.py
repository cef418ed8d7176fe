"""Back, editing a job's source, misplaced drops, and finding a job by its verdict."""

import pytest
from playwright.sync_api import expect

from tests.support.trees import make_zip
from tests.web.actions import button, choose, drop
from tests.web.test_own_code import ANSWERS, RIGHT, SUMS, WRONG

LAX = "import sys\nsys.exit(open(sys.argv[2]).read().strip() == '0')"


def edit(page):
    page.get_by_role("link", name="Edit and send again").click()
    return page.get_by_label("Or paste the solution")


def test_back_after_a_compile_error_gives_the_files_and_options_again(page):
    broken = RIGHT + "</li><b>"
    page.goto("/")
    drop(page, {"sol.py": broken, "a_input.txt": SUMS, "a_output.txt": ANSWERS})
    page.get_by_label("Seconds per case").fill("33")
    page.get_by_text("How to compare").click()
    page.get_by_label("Ignore letter case").check()
    button(page, "Check").click()
    expect(page.locator("#state")).to_have_text("compile-error")
    expect(button(page, "Retry")).to_have_count(0)
    expect(page.locator("#source li")).to_have_text(broken.split("\n"))
    page.locator("#error a").click()
    expect(page.locator("#source li:target")).to_have_text("</li><b>")

    page.evaluate("history.go(-2)")
    expect(page.locator(".chosen strong")).to_have_text(["sol.py", "a_input.txt", "a_output.txt"])
    expect(page.get_by_label("Ignore letter case")).to_be_checked()
    expect(page.get_by_label("Or paste the solution")).to_have_value(broken)
    page.get_by_label("Or paste the solution").fill(RIGHT)
    button(page, "Check").click()
    expect(page.locator("#state")).to_have_text("accepted")
    expect(page.locator("#title")).to_contain_text("sol.py against a_output.txt")
    expect(page.locator("#title")).to_contain_text("time limit 33 s")


def test_a_judging_is_edited_and_sent_again_on_the_same_tests_and_checker(page, tmp_path):
    tests = make_zip(tmp_path / "t.zip", {"1.in": "1\n1 1\n", "1.ans": "2\n", "stray.ans": ""})
    page.goto("/")
    page.set_input_files("#input-file", tests)
    drop(page, {"sol.py": "print(0)"})
    page.get_by_text("How to compare").click()
    drop(page, {"lax.py": LAX}, on="#checker-slot")
    button(page, "Judge").click()
    expect(page.locator("#state")).to_have_text("wrong-answer")
    expect(page.get_by_text("stray.ans")).to_have_count(1)
    expect(page.locator("#remarks")).to_contain_text("stray.ans")
    expect(page.locator("[data-action=retry], #limits")).to_have_count(0)
    edit(page).fill("print(9)")
    button(page, "Judge").click()
    expect(page.locator("#state")).to_have_text("accepted")
    expect(page.locator("#matrix .badge")).to_have_text(["wrong-answer", "accepted"])


@pytest.mark.parametrize("name", ["main.py.zip", "wide.py"])
def test_a_source_that_cannot_be_edited_as_text_is_shown_and_sent_as_it_is(page, tmp_path, name):
    several = make_zip(tmp_path / "z", {"main.py": "import sums", "sums.py": RIGHT}).read_bytes()
    page.goto("/")
    choose(page, "Solution file", name, several if "zip" in name else RIGHT.encode("utf-16"))
    page.get_by_label("Or paste the input").fill(SUMS)
    button(page, "Solve").click()
    expect(page.locator("#source li").last).to_have_text("print(a + b)")
    expect(edit(page)).to_be_empty()
    expect(page.get_by_label("Or paste the input")).to_have_value(SUMS)
    page.get_by_label("Or paste the input").fill("1\n20 22")
    button(page, "Solve").click()
    expect(page.locator("#output pre")).to_have_text("42")


def test_no_drop_and_no_detour_erases_pasted_code(page):
    page.goto("/")
    code = page.get_by_label("Or paste the solution")
    code.fill(RIGHT)
    drop(page, {"sums.in": SUMS}, on="#solution-slot")
    expect(page.locator("#input-slot .chosen")).to_contain_text("sums.in")
    drop(page, {"data.txt": SUMS}, on="#solution-slot")
    button(page, "Remove the solution file").click()
    expect(code).to_have_value(RIGHT)
    drop(page, {"sampleOutput1.txt": "", "test1.txt": ""})
    expect(page.locator(".chosen strong")).to_have_text(["test1.txt", "sampleOutput1.txt"])
    page.get_by_role("link", name="Workers").first.click()
    expect(page.locator("#worker-list")).to_be_visible()
    page.go_back()
    expect(code).to_have_value(RIGHT)


def test_a_wrong_answer_is_listed_by_its_verdict_whatever_the_kind_of_job(page, server, tmp_path):
    (wrong := tmp_path / "wrong.py").write_text(WRONG)
    check = server.client.check(SUMS.encode(), program=wrong, expect=ANSWERS.encode()).wait()
    judging = server.client.judge([(SUMS, ANSWERS)], wrong).wait()
    rows = page.locator(f"#job-{check.id}, #job-{judging.id}")
    page.goto("/")
    for tab, verdict in ("Done", "wrong-answer"), ("Failed", "not-accepted"):
        page.get_by_role("link", name=tab, exact=True).click()
        expect(rows).to_have_count(0)
        page.get_by_role("combobox", name="Verdict").select_option(verdict)
        expect(rows.locator(".badge")).to_have_text(["wrong-answer"] * 2)
    page.get_by_role("combobox", name="Verdict").select_option("accepted")
    expect(rows).to_have_count(0)

    page.goto(f"/jobs/{check.id}")
    page.locator("#verdicts").get_by_role("link", name="wrong-answer").click()
    expect(page.locator("#cases tbody th")).to_have_text(["2"])
