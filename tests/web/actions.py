"""What a user does in the browser."""

from playwright.sync_api import expect

_DROP = """(target, files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of Object.entries(files)) {
        dataTransfer.items.add(new File([text], name));
    }
    target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
_WIDEST = "all => Math.max(...all.map(each => each.scrollWidth))"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def drop(page, files, on="body"):
    page.locator(on).evaluate(_DROP, files)


def choose(page, label, name, content):
    page.get_by_label(label, exact=True).set_input_files(
        {"name": name, "mimeType": "", "buffer": content}
    )


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    button(page, "Sign in").click()
    expect(button(page, "Sign out")).to_be_visible()


def download(page, name):
    """The name and the text of what a link saves."""
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    return started.value.suggested_filename, started.value.path().read_text()


def fits_a_phone(page):
    """Neither the page nor a table in it has to be scrolled sideways."""
    page.set_viewport_size({"width": 320, "height": 700})
    width = page.locator("html, .table").evaluate_all(_WIDEST)
    page.set_viewport_size({"width": 1280, "height": 720})
    return width <= 320
