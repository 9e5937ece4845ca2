"""The web admin in real Chromium."""

from contextlib import contextmanager
from zoneinfo import ZoneInfo

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.chromium_program import launch_options

_OFFLINE = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_PATIENCE_MS = 90_000


class Browser:
    # Not the service's, so that a time which is typed or shown in the wrong zone is noticed.
    zone = ZoneInfo("Asia/Tokyo")

    def __init__(self, page, url):
        self.page, self.url, self.errors = page, url, []
        page.set_default_timeout(_PATIENCE_MS)
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("request", lambda sent: sent.url.startswith(url) or self.errors.append(sent.url))

    def visit(self, path):
        self.page.goto(self.url + path)

    def follow(self, name):
        with self.page.expect_navigation():
            self.page.get_by_role("main").get_by_role("link", name=name).first.click()

    def press(self, name):
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=name, exact=True).first.click()

    def fill(self, name, text):
        self.page.locator(f'[name="{name}"]:visible').first.fill(str(text))

    def sees(self, text):
        """Waits for it, and then holds the page to the rules of accessibility."""
        expect(self.page.get_by_role("main")).to_contain_text(text, timeout=_PATIENCE_MS)
        # A page that follows a task loads again when that ends.
        expect(self.page.locator("[data-live]")).to_have_count(0, timeout=_PATIENCE_MS)
        self.page.wait_for_load_state()
        found = Axe().run(self.page).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], self.page.url
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), (
            self.page.url
        )
        assert self.errors == []


@contextmanager
def chromium(url):
    options = launch_options()
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(**options, args=_OFFLINE) as browser,
    ):
        yield Browser(browser.new_page(timezone_id=Browser.zone.key), url)
