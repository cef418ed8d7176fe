"""Pages of a team's job, from before its file is split until its webhook is tried."""

import socket

from playwright.sync_api import expect

from casemill import Client
from tests.api.serving import TOKEN, Server
from tests.remote.installation import FEW_LANGUAGES
from tests.web.actions import button

# It reads all of its input first, and its answers have any number of lines and no label.
COUNTING = """
count, *numbers = open(0).read().split()
for number in numbers:
    for line in range(int(number) % 3):
        print(line)
"""


def test_a_page_shows_owner_webhook_bounds_on_time_and_uncut_answers(page, scene):
    (languages := scene.cli.folder / "languages.toml").write_text(FEW_LANGUAGES)
    (solver := scene.cli.folder / "counting.py").write_text(COUNTING)
    text = "3000\n" + "".join(f"{number * 7919 % 1009}\n" for number in range(3000))
    # Bound but not listening, so that every delivery is refused.
    with socket.socket() as receiver:
        receiver.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{receiver.getsockname()[1]}"
        scene.cli.env |= {
            "CASEMILL_TOKEN": TOKEN,
            "CASEMILL_LANGUAGES": str(languages),
            "CASEMILL_WEBHOOK_HOSTS": host,
            "CASEMILL_WEBHOOK_SECRET": "whsec_" + "a" * 32,
        }
        token = scene.service.tokens.create("ada", admin=False)["token"]
        with Server(scene.cli, "--allow-code") as server, Client(server.url, token) as ada:
            ada.solve(solver=solver, file=text.encode(), name="ada.in", webhook=f"http://{host}/")
            page.goto(server.url)
            page.get_by_label("Token").fill(TOKEN)
            button(page, "Sign in").click()
            expect(page.locator("#sandboxes")).to_contain_text("No live worker")
            expect(page.locator("#job-list")).to_contain_text("by ada")
            assert "casemill worker --allow-code" in server.http.get("/workers").text
            page.get_by_role("link", name="ada.in", exact=True).click()
            expect(page.locator("#cases")).to_contain_text("yet to be found")
            expect(page.locator("#webhook")).to_contain_text("once the job has ended")

            scene.worker(1, "--allow-code")
            expect(page.locator("#state")).to_have_text("done")
            expect(page.locator("#webhook")).to_contain_text("not delivered yet")
            expect(page.locator("#timing-note")).to_contain_text("--isolate")
            expect(page.locator("#slowest, #times")).to_have_count(0)
            page.goto(f"{page.url}?cursor=1500")
            row = page.locator("#cases tbody tr").first
            expect(row).to_contain_text("shared with its neighbours")
            expect(row).to_contain_text("≤")
            expect(page.locator("#timings")).to_contain_text("a bound")
            row.get_by_role("link").click()
            expect(page.locator("#result")).to_contain_text("could not be cut")
