"""Double clicks, Stop, Back, tabs, and a sign-in that runs out."""

from playwright.sync_api import expect

from tests.api.serving import SAMPLE, TOKEN, Server
from tests.support.scene import QUICK
from tests.web.actions import button, drop, fits_a_phone


def test_stop_after_the_last_byte_leaves_no_job_and_a_double_click_makes_one(page, server):
    before = server.job_ids()
    page.goto("/")
    page.set_input_files("#input-file", SAMPLE)
    # Stop is pressed when the last byte has gone, and the answer has not come.
    page.evaluate("""() => new MutationObserver((_, observer) => {
        if (!sending.textContent.includes("Checking")) return;
        observer.disconnect();
        sending.querySelector("button").click();
    }).observe(sending, { childList: true, subtree: true })""")
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        button(page, "Solve").click()
    expect(page.locator("#sending")).to_be_hidden()
    assert server.job_ids() == before

    # Pressed again and again, until the job's page has replaced the form.
    page.evaluate("() => { setInterval(() => solve.click(), 1); }")
    expect(page.locator("#state")).to_have_text("done")
    assert len(server.job_ids()) == len(before) + 1

    page.go_back()
    expect(page.locator("#input-slot .chosen")).to_contain_text(SAMPLE.name)
    button(page, "Remove the input file").click()
    button(page, "Solve").click()
    expect(page.locator("#reason")).to_have_text("Choose a file, or paste some input.")


def test_a_double_click_cancels_one_job_and_a_retry_takes_the_typed_limit(page, server, tmp_path):
    gate = tmp_path / "gate"
    other, job = (server.probe([f"gate {gate}"], name=name) for name in ("other.in", "mine.in"))
    page.goto("/?show=running")
    expect(page.locator("#job-list > li")).to_have_count(2)
    box = button(page, "Cancel mine.in").bounding_box()
    button(page, "Cancel mine.in").click()
    expect(page.locator("#job-list > li")).to_have_count(1)
    page.mouse.move(box["x"] + 10, box["y"] + 10)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    gate.touch()
    assert (other.wait().state, job.refresh().state) == ("done", "cancelled")

    job = server.probe([QUICK, "sleep 0.3", QUICK], time_limit=0.1, cases_per_task=3)
    page.goto(f"/jobs/{job.id}")
    page.get_by_label("Seconds per case").fill("50")
    button(page, "Retry with these limits").click()
    expect(page.locator("#state")).to_have_text("done")
    expect(page.locator("#title")).to_contain_text("time limit 50 s")
    expect(page.locator("#timeline small")).to_have_text(["3 cases"])
    page.goto("/?show=done&cursor=1")
    expect(page.locator("#jobs .empty")).to_have_text("No older job is done.")


def test_the_form_outlasts_tabs_and_a_sign_in_and_refuses_in_its_own_words(page, cli):
    with Server(cli, "--concurrency", 1, env={"CASEMILL_TOKEN": TOKEN}) as locked:
        page.goto(locked.url)
        page.get_by_label("Token").fill(TOKEN)
        button(page, "Sign in").click()
        expect(page.locator("#no-code")).to_contain_text("casemill serve --allow-code")
        assert fits_a_phone(page)
        drop(page, {"sol.cpp": "int main() {}"})
        expect(page.locator("#hint")).to_contain_text("--allow-code")
        text = page.get_by_label("Or paste the input")
        text.fill("hello\n")
        button(page, "Solve").click()
        expect(page.locator("#hint")).to_contain_text("Choose the problem from the list")

        text.fill(SAMPLE.read_text())
        page.get_by_role("link", name="Failed").click()
        expect(page.locator("#jobs .empty")).to_have_text("No job is failed.")
        page.context.clear_cookies()
        button(page, "Solve").click()
        page.get_by_label("Token").fill(TOKEN)
        button(page, "Sign in").click()
        expect(page.locator("#sign-in")).to_be_hidden()
        button(page, "Solve").click()
        expect(page.locator("#state")).to_have_text("done")

        page.locator("tbody").get_by_role("link", name="Case 1").click()
        page.set_viewport_size({"width": 320, "height": 700})
        assert page.get_by_role("slider").bounding_box()["width"] > 200
