"""Take the manual's screenshots again: python scripts/pictures.py. It needs Chromium on PATH."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

IMAGES = Path(__file__).parents[1] / "docs" / "images"
TABLE = re.findall(r"```text\n(.*?)```", (IMAGES.parent / "tutorial.md").read_text("utf-8"), re.S)[
    0
]


def settled(page: Page) -> Page:
    page.wait_for_timeout(1000)
    page.wait_for_selector("html:not(.loading, .asking, .working)", state="attached")
    page.wait_for_timeout(500)
    return page


def photograph(page: Page, url: str) -> None:
    for name, path in (("compare", ""), ("limits", "limits")):
        page.goto(url + path)
        settled(page).screenshot(path=IMAGES / f"{name}.png")
    scan = page.locator('[data-name="scan"]')
    scan.scroll_into_view_if_needed()
    settled(page)
    scan.screenshot(path=IMAGES / "scan.png")
    page.goto(url + "analysis")
    upload = {"name": "yields.csv", "mimeType": "text/csv", "buffer": TABLE.encode()}
    settled(page).set_input_files("[type=file]", upload)
    settled(page).screenshot(path=IMAGES / "analysis.png")


if __name__ == "__main__":
    serve = [sys.executable, "-m", "countlab", "serve", "--no-browser", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1360, "height": 860})
                page.set_default_timeout(120_000)
                photograph(page, re.findall(r"http://\S+/", server.stdout.readline())[0])
        finally:
            server.terminate()
