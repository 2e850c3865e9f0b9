"""Pages in real headless browsers, with no network. A test module imports the fixtures `chromium` and `open_page`."""

import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from playwright.sync_api import Page, sync_playwright


@dataclass
class Tab:
    page: Page
    errors: list[str] = field(default_factory=list)
    """Console errors and uncaught exceptions."""
    requests: list[str] = field(default_factory=list)
    """Each address that the page asked for, other than a local file. All are blocked."""

    def screenshot(self, path=None):
        """The whole page as PNG bytes, also saved if a path is given."""
        return self.page.screenshot(path=path, full_page=True)


@pytest.fixture(scope="module")
def chromium():
    """One for each module, since Playwright holds the thread's event loop while it runs."""
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "Install Chromium (`apt-get install chromium`), or set CHROMIUM to its program."
    with sync_playwright() as playwright:
        # Chromium's own background requests get no address either.
        browser = playwright.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium):
    """`open_page(path, color_scheme="dark", viewport=(375, 667))` gives a `Tab` with that file loaded."""
    contexts = []

    def open_file(path, *, color_scheme="light", viewport=(1280, 800), **context_options):
        size = dict(zip(("width", "height"), viewport, strict=True))
        context = chromium.new_context(offline=True, color_scheme=color_scheme, viewport=size, **context_options)
        contexts.append(context)
        tab = Tab(context.new_page())

        def block(route):
            tab.requests.append(route.request.url)
            route.abort()

        context.route(lambda url: not url.startswith("file:"), block)
        tab.page.on("console", lambda message: tab.errors.append(message.text) if message.type == "error" else None)
        tab.page.on("pageerror", lambda error: tab.errors.append(str(error)))
        tab.page.goto(Path(path).resolve().as_uri())
        return tab

    yield open_file
    for context in contexts:
        context.close()


def firefox_screenshot(path, folder):
    """The PNG bytes of a file in headless Firefox, which resolves no name. Its profile goes into `folder`."""
    program = shutil.which(os.environ.get("FIREFOX", "firefox")) or shutil.which("firefox-esr")
    assert program, "Install Firefox (`apt-get install firefox-esr`), or set FIREFOX to its program."
    profile, picture = Path(folder, "firefox"), Path(folder, "firefox.png")
    profile.mkdir(exist_ok=True)
    picture.unlink(missing_ok=True)
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);\nuser_pref("network.proxy.type", 0);\n')
    flags = "--headless", "--offline", "--no-remote", "--profile", profile, "--window-size=1440,900"
    command = [program, *flags, "--screenshot", picture, Path(path).resolve().as_uri()]
    subprocess.run(command, env=os.environ | {"HOME": str(profile)}, check=True, capture_output=True, timeout=120)
    return picture.read_bytes()
