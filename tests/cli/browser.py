"""Headless Chromium, for the page's tests and its benchmark."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1400,1000"]


@contextlib.contextmanager
def chromium(*flags: str) -> Iterator[Any]:
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not program or not driver:
        raise FileNotFoundError("chromium and chromedriver must be on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with tempfile.TemporaryDirectory(prefix="stackmeter-chromium-", ignore_cleanup_errors=True) as folder:
        for flag in [*FLAGS, *flags, f"--user-data-dir={folder}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
            options.add_argument(flag)
        with webdriver.Chrome(service=Service(driver), options=options) as browser:
            yield browser


def visit(browser: Any, page: Path, fragment: str = "") -> None:
    """Loads a page afresh, and waits until it has drawn."""
    browser.get("about:blank")
    browser.get(f"{page.resolve().as_uri()}#{fragment}")
    WebDriverWait(browser, 60, 0.02).until(
        lambda _: browser.execute_script("return !!window.stackmeter || !document.getElementById('failure').hidden"))
