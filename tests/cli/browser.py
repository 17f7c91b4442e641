"""Headless Chromium and Firefox, for the page's tests and its benchmark."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from marionette import Marionette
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


# Port 0 is any free one. Offline, Firefox asks nothing of its makers' servers.
PREFERENCES = {"marionette.port": 0, "ui.prefersReducedMotion": 1, "network.proxy.type": 0,
               "network.dns.disabled": True,
               "network.captive-portal-service.enabled": False, "network.connectivity-service.enabled": False,
               "services.settings.server": "data:,", "dom.navigation.navigationRateLimit.count": 0}


@contextlib.contextmanager
def firefox() -> Iterator[Any]:
    with tempfile.TemporaryDirectory(prefix="stackmeter-firefox-", ignore_cleanup_errors=True) as name:
        folder, port = Path(name), Path(name) / "MarionetteActivePort"
        (folder / "user.js").write_text("".join(f'user_pref("{key}", {json.dumps(value)});\n'
                                                for key, value in PREFERENCES.items()))
        with subprocess.Popen(["firefox-esr", "--headless", "--marionette", "--offline", "--no-remote",
                               "--profile", name],
                              env=os.environ | {"HOME": name}, stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL) as process:
            try:
                WebDriverWait(port, 120, 0.05).until(lambda _: port.exists() and port.read_text())
                with contextlib.closing(Marionette(int(port.read_text()))) as executor:
                    browser = webdriver.Remote(executor, options=webdriver.FirefoxOptions())
                    browser.set_window_size(1400, 1000)
                    yield browser
            finally:
                process.terminate()


def visit(browser: Any, page: Path, fragment: str = "") -> None:
    """Loads a page afresh, and waits until it has drawn."""
    browser.get("about:blank")
    browser.get(f"{page.resolve().as_uri()}#{fragment}")
    WebDriverWait(browser, 60, 0.02).until(
        lambda _: browser.execute_script("return !!window.stackmeter || !document.getElementById('failure').hidden"))
