"""Chromium and Firefox behind the same few verbs, with real clicks and keys."""

import os
import shutil
from contextlib import contextmanager
from importlib.util import find_spec
from tempfile import TemporaryDirectory

from helpers import free_port, require


class Chromium:
    def __init__(self, page):
        self.page = page

    def open(self, address):
        self.page.goto("about:blank")
        self.page.goto(address)

    def evaluate(self, expression):
        return self.page.evaluate(expression)

    def click_at(self, x, y):
        self.page.mouse.click(x, y)

    def press(self, key):
        self.page.keyboard.press(key)


class Firefox:
    """Playwright drives only its own build, so this is Mozilla's driver."""

    def __init__(self, driver):
        self.driver = driver

    def open(self, address):
        self.driver.navigate("about:blank")
        self.driver.navigate(address)

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}", sandbox=None)

    def click_at(self, x, y):
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(round(x), round(y)).click().perform()

    def press(self, key):
        from marionette_driver.keys import Keys

        code = getattr(Keys, key.replace("Arrow", "").upper())
        self.driver.actions.sequence("key", "keyboard").send_keys(code).perform()


@contextmanager
def chromium():
    require(shutil.which("chromium") and find_spec("playwright"), "Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield Chromium(browser.new_page(viewport={"width": 1280, "height": 800}, offline=True))
        browser.close()


@contextmanager
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    require(program and find_spec("marionette_driver"), "Firefox is not installed")
    from marionette_driver.marionette import Marionette

    offline = {"network.dns.disabled": True, "network.captive-portal-service.enabled": False}
    with TemporaryDirectory() as home:
        driver = Marionette(
            port=free_port(),
            bin=os.path.realpath(program),
            headless=True,
            prefs=offline,
            workspace=home,
            gecko_log=f"{home}/log",
        )
        try:
            driver.start_session()
            driver.set_window_rect(width=1280, height=900)
            yield Firefox(driver)
        finally:
            driver.cleanup()
