"""The pages of an eval, and of scored and interactive judgings."""

import json

from playwright.sync_api import expect

from tests.support.commands import CASES
from tests.support.trees import make_zip
from tests.web.actions import button, choose, download, drop, fits_a_phone

SET_UPS = CASES.with_name("verdicts")
HOSTILE = "<img src=x>"
PROBLEMS = [
    {"id": HOSTILE, "tests": [{"input": "2\n", "output": "4\n"}]},
    {"id": "other", "tests": [{"input": "", "output": "1\n"}]},
    {"id": "unattempted", "tests": [{"input": "", "output": "1\n"}]},
]
SAMPLES = [
    {"id": HOSTILE, "code": "print(int(input()) * 2)"},
    {"id": HOSTILE, "code": f"# {HOSTILE}\nprint(5)"},
    {"id": "other", "code": "import no_such_module"},
    {"id": "other", "code": "print(2)"},
]


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_samples_are_sent_from_the_form_and_found_by_problem_and_verdict(page):
    page.goto("/")
    drop(page, {"set.jsonl": json_lines(PROBLEMS), "samples.jsonl": json_lines(SAMPLES)})
    page.get_by_text("How to compare").click()
    page.get_by_label("pass@k").fill("1,2")
    button(page, "Evaluate").click()
    expect(page.locator("#state")).to_have_text("done")
    expect(page.locator("#evaluation dd")).to_contain_text(["0.2500", "0.5000", "4", "2 of 3"])
    expect(page.locator("#modules")).to_contain_text("no_such_module (1 sample)")
    name, results = download(page, "Download results")
    assert (name, results.count('"passed": true')) == ("samples-results.jsonl", 1)
    assert fits_a_phone(page)

    numbers = page.locator("#cases tbody th")
    page.locator("#verdicts").get_by_role("link", name="wrong-answer").click()
    expect(numbers).to_have_text(["2", "4"])
    page.get_by_role("searchbox").fill(HOSTILE)
    button(page, "Find").click()
    expect(numbers).to_have_text(["2"])
    page.get_by_role("link", name="Sample 2").click()
    expect(page.locator("#source li")).to_have_text([f"# {HOSTILE}", "print(5)"])
    expect(page.locator("#result pre")).to_contain_text(["test 1", "2", "4", "5"])
    expect(page.get_by_text("Attempts")).to_be_hidden()
    assert fits_a_phone(page)
    page.get_by_role("link", name=HOSTILE).click()
    expect(numbers).to_have_text(["1", "2"])
    expect(page.locator("main img")).to_have_count(0)


def test_a_scored_judging_shows_its_score_and_groups(page, server):
    job = server.client.judge(SET_UPS / "subtasks", SET_UPS / "subtasks/small.py")
    page.goto(f"/jobs/{job.id}")
    expect(page.locator("#score h2")).to_have_text("Score 30 of 100")
    expect(page.locator("#score li")).to_contain_text(["accepted30 of 30", "wrong-answer0 of 70"])
    assert fits_a_phone(page)


def test_an_interactor_from_the_form_gives_the_exchange_and_its_message(page, tmp_path):
    interactor = (
        "import sys\nprint('<b>', flush=True)\nsaid = input()\n"
        "open(sys.argv[3] + '/teammessage.txt', 'w').write('not ' + said)\n"
        "open(sys.argv[3] + '/judgemessage.txt', 'w').write('for judges')\nsys.exit(43)"
    )
    page.goto("/")
    page.set_input_files("#input-file", make_zip(tmp_path / "t.zip", {"1.in": ""}))
    drop(page, {"sol.py": "print(input() + '!')"})
    page.get_by_text("How to compare").click()
    choose(page, "Interactor file", "talk.py", interactor.encode())
    page.locator("[name=checker_style]").select_option("kattis")
    button(page, "Judge").click()
    for place in "#bad", "#result":
        expect(page.locator(f"{place} .exchange pre")).to_have_text("< <b>\n> <b>!")
        expect(page.locator(place)).to_contain_text("not <b>!")
        assert fits_a_phone(page)
        page.goto(f"{page.url}/cases/1")
