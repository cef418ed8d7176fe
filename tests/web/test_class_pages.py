"""A teacher's and a member's pages, on a server that asks for tokens."""

import pytest
from playwright.sync_api import expect

from casemill import Client
from tests.api.serving import TOKEN, shared_server
from tests.remote.installation import FEW_LANGUAGES
from tests.support.scene import probe_file
from tests.support.trees import make_folder, make_zip
from tests.web.actions import button, download, drop, fits_a_phone, sign_in
from tests.web.test_own_code import ANSWERS, RIGHT, SUMS, WRONG

TESTS = {"sample.in": "1\n20 22\n", "sample.ans": "42\n", "t.in": SUMS, "t.ans": ANSWERS}
PRIVATE = "print('what only s1 may see')"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = make_folder(tmp_path_factory.mktemp("class"), {"languages.toml": FEW_LANGUAGES})
    settings = {"CASEMILL_TOKEN": TOKEN, "CASEMILL_LANGUAGES": str(folder / "languages.toml")}
    with shared_server(tmp_path_factory, "--allow-code", **settings) as running:
        running.tokens = {
            name: running.http.post("/v1/tokens", params={"name": name}).json()["token"]
            for name in ("s1", "s2", "s3")
        }
        yield running


def holds(page, words):
    """Whether they are anywhere in the page, its fields or its tab's storage."""
    everything = """() => JSON.stringify([document.documentElement.outerHTML, { ...sessionStorage },
        [...document.querySelectorAll("textarea")].map(each => each.value)])"""
    return words in page.evaluate(everything)


def test_signing_out_leaves_nothing_for_back_for_another_tab_or_for_the_next_member(page, server):
    page.goto("/")
    sign_in(page, server.tokens["s1"])
    drop(page, {"a.py": PRIVATE, "a.in": "1"})
    button(page, "Solve").click()
    expect(page.locator("#source")).to_contain_text(PRIVATE)
    other = page.context.new_page()
    for tab in other, page:
        tab.goto("/")
        tab.get_by_label("Or paste the solution").fill(PRIVATE)
    page.get_by_role("link", name="Problems").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Problems")
    assert holds(page, "only s1")
    button(page, "Sign out").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
    page.go_back()
    for tab in other, page:
        expect(tab.get_by_role("heading", level=1)).to_have_text("Sign in")
        assert not holds(tab, "only s1")

    page.go_forward()
    sign_in(page, server.tokens["s2"])
    seen = []
    while not seen or "again" not in seen[-1]:
        page.go_back()
        expect(page.locator("#footer")).not_to_contain_text("s1")
        assert not holds(page, "only s1"), page.url
        seen.append(page.url)
        assert len(seen) < 9


def test_a_teacher_publishes_and_follows_the_class(page, server, tmp_path):
    def send(name, code):
        with Client(server.url, server.tokens[name]) as member:
            return member.judge(
                "week-3", make_folder(tmp_path / name, {"a.py": code}) / "a.py"
            ).wait()

    page.goto("/problems")
    sign_in(page, TOKEN)
    page.set_input_files("#tests-file", make_zip(tmp_path / "bad.zip", {"1.in": ""}))
    button(page, "Publish").click()
    expect(page.locator("#reason")).to_contain_text("bad.zip")
    page.set_input_files("#tests-file", make_zip(tmp_path / "t.zip", TESTS | {"x.ans": ""}))
    page.get_by_label("Name").fill("week-3")
    page.get_by_label("Seconds per test").fill("25")
    page.get_by_label("MB per test").fill("300")
    button(page, "Publish").click()
    expect(page.locator("#rules dd")).to_contain_text(["25 s", "300 MB", "2"])
    expect(page.locator("main > .banner")).to_contain_text("x.ans")
    expect(page.locator("#samples pre")).to_have_text(["1 20 22", "42"])
    send("s1", RIGHT)
    send("s2", RIGHT)

    page.get_by_role("link", name="Publish again").click()
    page.set_input_files("#tests-file", make_zip(tmp_path / "u.zip", TESTS | {"README.md": "Hi"}))
    button(page, "Publish").click()
    expect(page.locator("#rules")).to_contain_text("25 s")
    latest = send("s1", WRONG)
    send("s3", "print(")
    rows = page.locator("#matrix tr[id^=row]")
    expect(rows.locator(".badge")).to_have_text(["wrong-answer", "accepted", "compile-error"])
    expect(rows.locator("th")).to_have_text(["s1", "s2", "s3"])
    expect(page.locator("#passed td")).to_have_text(["2", "1"])
    assert fits_a_phone(page)
    page.get_by_label("Verdict").select_option("not-accepted")
    expect(rows.locator("th")).to_have_text(["s1", "s3"])
    page.get_by_role("link", name="Best").click()
    expect(rows.locator("th")).to_have_text(["s3"])
    page.get_by_label("Find a member").fill("S2")
    expect(page.locator("#matrix .empty")).to_be_visible()
    page.get_by_label("Verdict").select_option("")
    expect(rows.locator("th")).to_have_text(["s2"])
    name, table = download(page, "CSV")
    assert (name, table.count("accepted,2,2")) == ("week-3-best.csv", 2)
    page.goto(f"/jobs/{latest.id}")
    expect(rows.locator("th")).to_have_text(["s1", "s2", "s3"])

    button(page, "Sign out").click()
    sign_in(page, server.tokens["s1"])
    page.get_by_label("Problem").select_option("week-3")
    expect(page.locator("#limits-of")).to_contain_text("25 s and 300 MB")
    page.get_by_role("link", name="See its rules").click()
    expect(rows.locator("th")).to_have_text(["s1"])
    expect(page.get_by_role("link", name="Publish again")).to_have_count(0)
    rows.get_by_role("link", name="s1").click()
    # Both attempts, though the problem was published again between them.
    expect(rows.locator(".badge")).to_have_text(["accepted", "wrong-answer"])
    page.get_by_role("link", name="Edit and send again").click()
    expect(page.get_by_label("Or paste the solution")).to_have_value(WRONG)
    page.get_by_label("Or paste the solution").fill(RIGHT)
    button(page, "Judge").click()
    expect(page.locator("#state")).to_have_text("accepted")


def test_publishing_again_as_offered_outdates_no_result(page, server, tmp_path):
    tests = make_zip(tmp_path / "plain.zip", TESTS)
    server.client.publish(tests)
    with Client(server.url, server.tokens["s2"]) as member:
        member.judge("plain", make_folder(tmp_path, {"a.py": RIGHT}) / "a.py")
    page.goto("/problems?again=plain")
    sign_in(page, TOKEN)
    page.set_input_files("#tests-file", tests)
    button(page, "Publish").click()
    expect(page.locator("#matrix tbody th")).to_have_text(["s2"])


def test_a_member_is_told_which_busy_slots_are_others(page, server, tmp_path):
    gate = tmp_path / "gate"
    job = server.client.submit("probe", probe_file([f"gate {gate}"]).encode())
    page.goto("/workers")
    sign_in(page, server.tokens["s3"])
    expect(page.locator(".figures")).to_contain_text("1 of 2, 1 for others")
    expect(page.locator(".figures")).to_contain_text("Your unfinished jobs0")
    gate.touch()
    job.wait()
