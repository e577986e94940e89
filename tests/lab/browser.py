"""The system's Chromium, headless."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def chromium(env=None):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"], env=env)
        yield browser
        browser.close()


@contextmanager
def browser_page(**options):
    with chromium() as browser:
        yield browser.new_page(**options)
