"""The page in real Chromium."""

import gzip
import re

import pytest
from playwright.sync_api import expect

from solvers.builtin import builtin
from tests.api.serving import INPUTS, SAMPLE, SAMPLE_OUTPUT, TOKEN, Server
from tests.support.commands import CASES
from tests.support.scene import QUICK
from tests.web.actions import button, download, drop

HOSTILE = '<img src=x onerror="document.title=1">'


def downloaded(page, name):
    return download(page, name)[1]


def test_upload_watch_open_a_case_and_download(page):
    source = CASES / "hole-of-black.random.in"
    answers = source.with_suffix(".ans").read_text()
    page.goto("/")
    page.set_input_files("#input-file", source)
    button(page, "Solve").click()
    expect(page.locator("#state")).to_have_text("done")
    assert downloaded(page, "Download output") == answers
    counts = page.locator("#times rect title").all_text_contents()
    assert sum(int(text.split()[0]) for text in counts) == 300

    page.get_by_role("link", name="Last").click()
    page.get_by_role("link", name="Previous").click()
    expect(page.locator("tbody th").first).to_have_text("251")
    page.locator("tbody").get_by_role("link", name="Case 260").click()
    expect(page.locator(".answer")).to_have_text(answers.splitlines()[259])
    assert downloaded(page, "Download input") == page.locator("#input pre").text_content()
    expect(page.locator(".casemill-picture")).to_be_visible()


def test_a_sample_and_its_picture_work_by_keyboard(page):
    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(60):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reaches {target}")

    page.goto("/")
    tab_to(page.locator("#input-file"))
    tab_to(button(page, "hole-of-black"))
    page.keyboard.press("Enter")
    expect(page.locator("#state")).to_have_text("done")
    tab_to(page.locator("tbody").get_by_role("link", name="Case 1"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("slider"))
    hidden = page.locator(".later")
    expect(hidden).to_have_count(0)
    page.keyboard.press("Home")
    expect(page.locator("#clock")).to_have_text("step 0 of 8")
    at_start = hidden.count()
    expect(hidden.first).to_have_css("visibility", "hidden")
    page.keyboard.press("ArrowRight")
    assert 0 < hidden.count() < at_start
    for key in ("End", "ArrowLeft", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#clock")).to_have_text("step 8 of 8")


def test_a_dropped_file_is_solved_and_its_notes_are_shown(page):
    page.goto("/")
    drop(page, {"dropped.in": (INPUTS / "no-final-zero.in").read_text()})
    button(page, "Solve").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("dropped.in")
    expect(page.locator("main > .banner")).to_contain_text("dropped.in")


def test_an_upload_shows_its_progress_and_can_be_stopped(page, server):
    page.goto("/")
    before = server.job_ids()
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 50_000}
    page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", slow)
    file = {"name": "big.in", "mimeType": "text/plain", "buffer": b" " * 4_000_000}
    page.set_input_files("#input-file", file)
    button(page, "Solve").click()
    expect(page.locator("#sending")).to_contain_text("kB of 4 MB")
    button(page, "Stop").click()
    expect(page.locator("#sending")).to_be_hidden()
    assert server.job_ids() == before


@pytest.mark.parametrize("way", ["pasted", "gzipped UTF-16 with CRLF"])
def test_a_refusal_shows_its_line_among_its_neighbours(page, way):
    text = "2 2\n..\n..\n3 3\n...\n<b>\n..X\n"
    page.goto("/")
    page.get_by_label("Problem").select_option("runaway-robot")
    if way == "pasted":
        page.get_by_label("Or paste the input").fill(text)
    else:
        packed = gzip.compress(text.replace("\n", "\r\n").encode("utf-16"))
        page.set_input_files(
            "#input-file", {"name": "a.gz", "mimeType": "text/plain", "buffer": packed}
        )
    button(page, "Solve").click()
    expect(page.locator("#reason")).to_contain_text(":6: case 2")
    rows = ["3 │ ..", "4 │ 3 3", "5 │ ...", "> 6 │ <b>", "7 │ ..X"]
    expect(page.locator("#context > *")).to_have_text(rows)
    expect(page.locator("#context mark")).to_have_text("> 6 │ <b>")


def test_the_list_follows_a_job_through_cancel_retry_and_delete(page, server, tmp_path):
    gate = tmp_path / "gate"
    job = server.probe([QUICK, f"gate {gate}"], name="slow.in")
    page.goto("/")
    row = page.locator(f"#job-{job.id}")
    expect(row).to_contain_text("1 of 2")
    button(page, "Cancel slow.in").focus()
    newer = server.client.submit("auto", SAMPLE)
    expect(page.locator("#job-list > li").first).to_have_id(f"job-{newer.id}")
    # The new row above has not taken the focus away.
    page.keyboard.press("Enter")
    expect(row.locator(".badge")).to_have_text("cancelled")
    button(page, "Retry slow.in").click()
    expect(row.locator(".badge")).to_have_text(re.compile("queued|running"))
    gate.touch()
    expect(row.locator(".badge")).to_have_text("done")
    page.once("dialog", lambda dialog: dialog.dismiss())
    button(page, "Delete slow.in").click()
    assert job.refresh().state == "done"
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete slow.in").click()
    expect(row).to_have_count(0)
    assert job.id not in server.job_ids()


def test_a_case_that_passed_its_limit_is_retried_with_another(page, server):
    job = server.probe([QUICK, "sleep 0.3"], time_limit=0.1)
    page.goto(f"/jobs/{job.id}")
    expect(page.locator("#bad")).to_contain_text("time limit")
    page.get_by_label("Seconds per case").fill("50")
    button(page, "Retry with these limits").click()
    expect(page.locator("#state")).to_have_text("done")
    expect(page.locator("#bad")).to_have_count(0)
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete").click()
    page.wait_for_url("/")
    assert job.id not in server.job_ids()


def test_users_text_stays_text_and_every_view_fits_a_phone(page, server):
    tag = "<script>document.title=1</script>" + "w" * 200
    job = server.client.submit("probe", f"{tag} echo 0\n".encode(), name=HOSTILE + "n" * 200).wait()
    large = server.client.submit("auto", b"".join(builtin("nightmare-ii").generate(1, 799, 1)))
    page.set_viewport_size({"width": 340, "height": 700})
    views = {
        "/": HOSTILE,
        f"/jobs/{job.id}": tag[:60],
        f"/jobs/{job.id}/cases/1": tag,
        f"/jobs/{large.id}/cases/1": "where M starts",
        "/jobs/<i>none": "<i>none",
        "/workers": "2 slots",
    }
    for path, words in views.items():
        response = page.goto(path)
        assert "default-src 'none'" in response.headers["content-security-policy"]
        expect(page.locator("main")).to_contain_text(words)
        assert page.locator("main :is(img, script, i)").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, path


def test_the_page_follows_the_colour_scheme(page):
    page.goto("/workers")
    reds = {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        reds[scheme] = int(re.search(r"\d+", colour)[0])
    assert reds["dark"] < 64 and reds["light"] > 192


def test_a_check_shows_its_verdicts(page, server):
    wrong = "sh -c 'read n; cat > /dev/null; yes 1 | head -n $n'"
    job = server.cli.json("check", "auto", SAMPLE, "--program", wrong, code=1)["job"]
    page.goto(f"/jobs/{job}")
    expect(page.locator("#verdicts")).to_contain_text("wrong-answer1")
    expect(page.locator("#bad")).to_contain_text("expected -1, got 1")
    page.goto("/")
    expect(page.locator(f"#job-{job}")).to_contain_text("not accepted")


def test_the_token_is_asked_once_and_a_new_worker_can_be_seen(page, scene):
    with Server(scene.cli, env={"CASEMILL_TOKEN": TOKEN}) as locked:
        job = locked.client.submit("auto", SAMPLE)
        page.goto(f"{locked.url}/workers")
        for token in ("wrong", TOKEN):
            page.get_by_label("Token").fill(token)
            button(page, "Sign in").click()
        expect(page.locator("#none")).to_contain_text("casemill worker")
        assert page.evaluate("document.cookie") == ""
        page.goto(f"{locked.url}/jobs/{job.id}")
        expect(page.locator(".banner")).to_contain_text("no worker is alive")
        button(page, "Cancel").click()
        button(page, "Retry").click()
        worker = scene.worker()
        expect(page.locator("#timeline")).to_contain_text(worker.name)
        assert downloaded(page, "Download output") == SAMPLE_OUTPUT
        button(page, "Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
