"""Chromium and Firefox, driven with the keys and the mouse as a person would."""

import csv
import os
import shutil
import time
from contextlib import contextmanager

import pytest

_PROGRAMS = {
    "chromium": (("chromium", "chromium-browser"), "chromedriver"),
    "firefox": (("firefox-esr", "firefox"), "geckodriver"),
}


def start_browser(name, downloads):
    webdriver = pytest.importorskip("selenium.webdriver")
    names, driver = _PROGRAMS[name]
    program = next(filter(None, map(shutil.which, names)), None)
    if not (program and shutil.which(driver)):
        pytest.skip(f"{name} and {driver} are not both on PATH")
    is_firefox = name == "firefox"
    options = webdriver.FirefoxOptions() if is_firefox else webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = program, True
    options.add_argument("--headless")
    if is_firefox:
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(downloads))
        options.set_preference("browser.download.alwaysOpenPanel", value=False)
        return webdriver.Firefox(options, webdriver.FirefoxService(shutil.which(driver)))
    for switch in ("background-networking", "component-update", "sync", "dev-shm-usage"):
        options.add_argument(f"--disable-{switch}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    many = {"profile.default_content_setting_values.automatic_downloads": 1}
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)} | many)
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which(driver)))


def until(condition, seconds=12):
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "it did not happen in time"
        time.sleep(0.03)
    return result


def read_sheet(path):
    with path.open(newline="", encoding="utf-8", errors="surrogateescape") as file:
        return {row["item"]: row["label"] for row in csv.DictReader(file)}


class Page:
    def __init__(self, driver, downloads):
        self.driver, self._downloads, self.faults = driver, downloads, []
        driver.script.add_javascript_error_handler(lambda error: self.faults.append(error.text))

    @contextmanager
    def fresh_tab(self):
        before = self.driver.current_window_handle
        self.faults.clear()
        self.driver.switch_to.new_window("tab")
        self.resize(1280, 800)
        try:
            yield
        finally:
            self.driver.close()
            self.driver.switch_to.window(before)

    def resize(self, width, height):
        tab, size = self.driver.current_window_handle, {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(context=tab, viewport=size)

    def open(self, address):
        self.driver.get(str(address))

    def reload(self):
        self.driver.refresh()

    def run(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def each(self, selector, expression="e.innerText"):
        found = f"[...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return self.run(found, selector) or []  # Firefox gives None between two pages

    def text(self, selector):
        return " ".join(" ".join(self.each(selector)).split())

    def shows(self, selector, words):
        try:
            until(lambda: words in self.text(selector))
        except AssertionError:
            pytest.fail(f"No {words!r} in {self.text(selector)!r}; {self.text('#message')!r}")

    def find(self, selector, index=0):
        element = until(lambda: self.driver.find_elements("css selector", selector))[index]
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def click(self, selector, index=0, holding=None):
        actions = self._actions().move_to_element(self.find(selector, index))
        if holding:
            actions.key_down(_key(holding)).click().key_up(_key(holding)).perform()
        else:
            actions.click().perform()

    def drag(self, selector, start, stop):
        """Between two offsets from the element's middle."""
        element = self.find(selector)
        actions = self._actions().move_to_element_with_offset(element, *start).click_and_hold()
        actions.move_to_element_with_offset(element, *stop).release().perform()

    def press(self, *keys, holding=None):
        """A word in capitals is the name of a key, and anything else is typed."""
        for key in map(_key, keys):
            actions = self._actions()
            if holding:
                actions.key_down(_key(holding)).send_keys(key).key_up(_key(holding)).perform()
            else:
                actions.send_keys(key).perform()

    def download(self, name, folder):
        file = self._downloads / f"{name}.csv"
        self.click(f"[data-download={name}]")
        until(lambda: list(self._downloads.iterdir()) == [file] and file.stat().st_size)
        return file.replace(folder / file.name)

    def _actions(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.driver, duration=0)


def _key(name):
    from selenium.webdriver import Keys

    return getattr(Keys, name, name) if name.isupper() else name
