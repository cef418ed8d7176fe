"""What a user does in the browser."""

_DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of Object.entries(files)) {
        dataTransfer.items.add(new File([text], name));
    }
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def drop(page, files):
    page.evaluate(_DROP, files)


def download(page, name):
    """The name and the text of what a link saves."""
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    return started.value.suggested_filename, started.value.path().read_text()


def fits_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 700})
    width = page.evaluate("document.documentElement.scrollWidth")
    page.set_viewport_size({"width": 1280, "height": 720})
    return width <= 320
