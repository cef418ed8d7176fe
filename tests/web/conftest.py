import pytest
from playwright.sync_api import expect, sync_playwright

from tests.api.serving import shared_server
from tests.remote.installation import FEW_LANGUAGES
from tests.support.needs import program

_QUIET = ("--disable-gpu", "--disable-quic", "--no-proxy-server")
# Only a guard against hangs.
_PATIENCE_MILLISECONDS = 60_000


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    for tool in ("bwrap", "g++"):
        program(tool)
    languages = tmp_path_factory.mktemp("languages") / "languages.toml"
    languages.write_text(FEW_LANGUAGES)
    settings = {"CASEMILL_LANGUAGES": str(languages)}
    with shared_server(tmp_path_factory, "--allow-code", **settings) as running:
        yield running


# Not for the session: Playwright runs an event loop in this thread, which other tests would meet.
@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    expect.set_options(timeout=_PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        # With the cache of whole pages for Back, which users' browsers have.
        yield playwright.chromium.launch(
            executable_path=chromium,
            args=_QUIET,
            ignore_default_args=["--disable-back-forward-cache"],
        )


@pytest.fixture
def page(browser, server):
    """Fails its test on a script error, a breach of the policy, or a request to another host."""
    faults = []

    def note_if(wrong, what):
        if wrong:
            faults.append(what)

    with browser.new_context(base_url=server.url) as context:
        context.set_default_timeout(_PATIENCE_MILLISECONDS)
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on("console", lambda line: note_if("Security Policy" in line.text, line.text))
        opened.on("request", lambda sent: note_if("//127.0.0.1:" not in sent.url, sent.url))
        yield opened
    assert faults == []
