"""Chromium, driven through what a user clicks."""

import shutil
import signal
import subprocess
from importlib.util import find_spec

import psutil
import pytest
from helpers import COMMAND, free_port, is_alive, require, started, wait_until

import regkit


@pytest.fixture
def page():
    require(shutil.which("chromium") and find_spec("playwright"), "Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1900, "height": 1000})
        page.set_default_timeout(90_000)
        page.route(
            lambda url: url.startswith("http") and "//127.0.0.1:" not in url,
            lambda route: route.abort(),
        )
        yield page
        browser.close()


@pytest.fixture
def result():
    return regkit.run("degree=range(1,11)", "lam=logspace(-6,2,20)")


def test_the_link_opens_the_ranked_trials_which_compare_and_show_a_figure(page, result):
    ranked = result.trials.sort_values("val_rmse")
    with started([*COMMAND, "ui", "--port", free_port()], stdout=subprocess.PIPE) as ui:
        link = ui.stdout.readline().split()[-1]
        page.goto(link)
        page.locator('.ag-row[row-index="4"] a[href*="/runs/"]').first.wait_for()
        for place, run_id in enumerate(ranked.run_id[:5]):
            assert run_id in page.locator(
                f'.ag-row[row-index="{place}"] a[href*="/runs/"]'
            ).first.get_attribute("href")
        assert {"degree", "lam", "val_rmse"} <= {
            text.strip() for text in page.locator(".ag-header-cell").all_inner_texts()
        }

        for place in range(2):
            page.locator(f'.ag-row[row-index="{place}"] input[type=checkbox]').first.check()
        page.get_by_role("button", name="Compare", exact=True).click()
        page.get_by_text("Comparing 2 Runs").wait_for()

        experiment, parent = link.partition("?")[0], link.rpartition("=")[2]
        page.goto(f"{experiment}/{parent}")
        page.get_by_text("has the lowest validation error").wait_for(state="attached")
        page.goto(f"{experiment}/{parent}/artifacts/plots/heatmap.png")
        page.wait_for_function("[...document.images].some(image => image.naturalWidth == 792)")

        family = psutil.Process(ui.pid).children(recursive=True)
        ui.send_signal(signal.SIGINT)
        assert ui.wait(60) == 0
    wait_until(lambda: not any(map(is_alive, family)), 30)


def test_the_report_works_offline_and_sorts(page, result):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((result.folder / "report.html").resolve().as_uri())
    assert page.locator(".finding").inner_text() == result.problems[0].finding
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5
    assert len([url for url in requests if not url.startswith("data:")]) == 1
    for ascending in (True, False):
        page.get_by_role("button", name="lam").click()
        shown = [float(text) for text in page.locator("tbody td:nth-child(3)").all_inner_texts()]
        assert shown == pytest.approx(sorted(result.trials.lam, reverse=not ascending), rel=0.01)
