import pytest

from tests.support.browser import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def show(browser, project):
    """Opens an export's page, or any `html`. It must raise no error and ask for nothing."""
    page, complaints, requests = browser.new_page(), [], set()
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
    file = project.root / "trace.html"

    def open_page(export="", width=1280, address="", html=None):
        project.write("s.jsonl", export.encode())
        file.write_text(html or project.ant("sessions", "trace", "s.jsonl", "--format=html").out, "ascii")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri() + address)
        return page

    yield open_page
    page.close()
    assert (complaints, requests) == ([], {file.as_uri()})
