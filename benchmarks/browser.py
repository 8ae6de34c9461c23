"""Chromium, for the tests and the benchmarks."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def browser_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        tabs = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_context()
        tabs.set_default_timeout(120_000)
        yield tabs.new_page()
