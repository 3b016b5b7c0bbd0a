"""Pages in headless Chromium, with their errors and requests kept for the test to check."""

from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

from support.programs import require

DESKTOP = {"viewport": {"width": 1280, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Visit:
    """An open page. ``page`` is Playwright's."""

    def __init__(self, page, url):
        self.page, self.url = page, url
        self.errors, self.requests = [], []
        page.on("console", self._logged)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(url)

    def _logged(self, message):
        if message.type in ("error", "warning"):
            self.errors.append(message.text)

    @property
    def outside(self):
        """Requests for anything but the page's own file or server."""
        own = "/".join(self.url.split("/")[:3]) + "/" if urlsplit(self.url).netloc else self.url
        return [url for url in self.requests if not url.startswith((own, "data:"))]

    def draw_all(self):
        """Charts are drawn only near the screen, so scroll to each. Returns how many there are."""
        charts = self.page.locator(".chart:visible").all()
        for chart in charts:
            chart.scroll_into_view_if_needed()
            chart.and_(self.page.locator("[data-drawn]")).wait_for()
        self.page.evaluate("scrollTo(0, 0)")
        return len(charts)

    def chart_text(self):
        return self.page.locator(".chart text").all_text_contents()

    def assert_clean(self):
        """No errors, no outside requests, and no sideways scrolling."""
        assert self.errors == [], self.errors
        assert self.outside == [], self.outside
        width = self.page.evaluate("document.documentElement.scrollWidth")
        assert width <= self.page.viewport_size["width"], f"the page is {width} px wide"

    def screenshot(self, path):
        self.draw_all()
        self.page.screenshot(path=path, full_page=True)


@contextmanager
def chromium():
    """Gives ``visit(address_or_path, phone=False)``, which returns a ``Visit``."""
    program = require("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_OFFLINE)

        def visit(target, phone=False):
            # The reader's own time zone must not show anywhere, so it is an odd one.
            page = browser.new_page(timezone_id="Asia/Kathmandu", **(PHONE if phone else DESKTOP))
            return Visit(page, target.absolute().as_uri() if isinstance(target, Path) else target)

        try:
            yield visit
        finally:
            browser.close()
