"""`python -m tests.browser.picture`: take docs/images/console.png again, of the demo's scene on a scratch hub."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.conftest import CHROMIUM, FLAGS
from tests.support.hub import RunningHub
from tieline.cli.demo_scene import Scene

PICTURE = Path(__file__).parents[2] / "docs/images/console.png"


def take(hub):
    Scene(hub.url, hub.owner.token)
    hub.parked(2)
    hub.advance(45)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which(CHROMIUM), args=FLAGS)
        page = browser.new_page(viewport={"width": 1280, "height": 800}, device_scale_factor=1.5)
        page.goto(hub.owner.do("console/link")["url"])
        page.get_by_text("Live", exact=True).wait_for()
        page.set_viewport_size({"width": 1280, "height": page.evaluate("document.documentElement.scrollHeight")})
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="tieline-picture-") as folder:
        hub = RunningHub(Path(folder), f"sqlite:///{folder}/tieline.db")
        try:
            take(hub)
        finally:
            hub.stop()
