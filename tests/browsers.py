"""Real browsers, and the real server of `everyarm app`, for the tests and the benchmark."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

PROGRAMS = {"chromium": ("chromium", "chromedriver"), "firefox": ("firefox-esr", "geckodriver")}
PHONE, DESK = 390, 1280
PATIENCE = 120  # seconds
AT_REST = """document.getElementById("app") && !document.body.classList.contains("waiting")
  && !("working" in document.getElementById("app").dataset)
  && location.hash === document.getElementById("app").dataset.fragment"""
CHROMIUM_ARGUMENTS = (
    "--headless",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,PreloadTopChromeWebUI",  # its own toolbar
)


def is_installed(name):
    return all(map(shutil.which, PROGRAMS[name]))


def start_browser(name):
    program, driver = map(shutil.which, PROGRAMS[name])
    if name == "firefox":
        options, service, start = webdriver.FirefoxOptions(), webdriver.FirefoxService(driver), webdriver.Firefox
        options.add_argument("--headless")
        options.enable_bidi = True  # for `set_width`
    else:
        options, service, start = webdriver.ChromeOptions(), webdriver.ChromeService(driver), webdriver.Chrome
        as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        for argument in *CHROMIUM_ARGUMENTS, *as_root:
            options.add_argument(argument)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    options.binary_location, options.timeouts = program, {"script": 1000 * PATIENCE}
    return start(options, service)


def set_width(browser, width, height=800):
    """A window cannot be made as narrow as a phone, but its viewport can."""
    viewport = {"width": width, "height": height}
    if browser.name == "firefox":
        browser.browsing_context.set_viewport(context=browser.current_window_handle, viewport=viewport)
    else:  # BiDi would make Chromium relay every event through a hidden tab
        browser.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride", viewport | {"deviceScaleFactor": 0, "mobile": False}
        )


@contextmanager
def serving(*arguments, cwd=None):
    """The process, and the address that it prints."""
    command = [sys.executable, "-m", "everyarm", "app", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=cwd) as server:
        try:
            yield server, server.stdout.readline().split()[-1]
        finally:
            server.kill()


class User:
    """Each action waits until the page has done all that follows from it."""

    def __init__(self, browser, address=None):
        self.browser = browser
        if address:
            browser.get(address)
            self.rest()

    def until(self, condition, seconds=PATIENCE):
        return WebDriverWait(self.browser, seconds, 0.05).until(lambda _: condition())

    def until_true(self, expression):
        """The page looks for itself, since asking through the driver again and again takes much of a core."""
        self.browser.execute_async_script(
            f"const look = () => ({expression}) ? arguments[0]() : setTimeout(look, 10); look()"
        )

    def rest(self):
        self.until_true(AT_REST)

    def all(self, selector):
        return self.browser.find_elements(By.XPATH if selector.startswith("/") else By.CSS_SELECTOR, selector)

    def find(self, selector):
        """Once it is there, and with whatever it is folded in opened."""
        element = self.until(lambda: self.all(selector))[0]
        self.browser.execute_script(
            """for (let outer = arguments[0]; outer; outer = outer.parentElement) {
              if (outer.tagName === "DETAILS") outer.open = true;
            }
            arguments[0].scrollIntoView({block: "center", behavior: "instant"})""",
            element,
        )
        return element

    def text(self, selector="main"):
        return " ".join(self.find(selector).get_property("textContent").split())

    def click(self, selector):
        self.find(selector).click()
        self.rest()

    def press(self, text):
        self.click(f'//button[starts-with(normalize-space(), "{text}")]')

    def go(self, page):
        self.click(f"#page-{page}" if self.all(f"#page-{page}") else f"#step-{page}")

    def choose(self, selector, text):
        Select(self.find(selector)).select_by_visible_text(text)
        self.rest()

    def type(self, selector, text, then=Keys.ENTER):
        self.find(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, text or Keys.DELETE, then)
        self.rest()

    def upload(self, path, selector="#file"):
        seen = self.find("#app").get_attribute("data-seen")
        self.find(selector).send_keys(str(path))
        self.until_true(f'document.getElementById("app").dataset.seen !== "{seen}"')
        self.rest()

    def table(self, caption):
        """The rows of the first that has this in its caption."""
        found = self.find(f'//p[@class="caption"][contains(., "{caption}")]/following-sibling::div[1]')
        script = (
            "return [...arguments[0].querySelectorAll('tbody tr')].map((r) => [...r.cells].map((c) => c.textContent))"
        )
        return self.browser.execute_script(script, found)
