"""Chromium, driven through what a user clicks in MLflow's UI."""

import json
import re
import shutil
import signal
import subprocess
from contextlib import ExitStack
from importlib.util import find_spec

import numpy as np
import psutil
import pytest
from helpers import COMMAND, free_port, is_alive, require, started, wait_until
from PIL import Image

import regkit

# Each line of the first two charts, as its x and then its y, once both have their two.
LINES_DRAWN = """() => {
    const charts = [...document.querySelectorAll(".js-plotly-plot")].slice(0, 2);
    const lines = charts.flatMap(chart => chart.data ?? []).filter(line => line.x?.length > 1);
    const points = lines.map(line => [...line.x, ...line.y]);
    return new Set(points.map(String)).size >= 4 && points;  // MLflow draws each line twice
}"""


@pytest.fixture
def page():
    require(shutil.which("chromium") and find_spec("playwright"), "Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(90_000)
        page.route(
            lambda url: url.startswith("http") and "//127.0.0.1:" not in url,
            lambda route: route.abort(),
        )
        yield page
        browser.close()


@pytest.fixture
def link():
    """Call it for the link that `regkit ui` prints. Ctrl-C must then end all of its processes."""
    with ExitStack() as stack:

        def serve():
            command = [*COMMAND, "ui", "--port", free_port()]
            ui = stack.enter_context(started(command, stdout=subprocess.PIPE))
            stack.callback(interrupt, ui)
            return ui.stdout.readline().split()[-1]

        yield serve


def interrupt(ui):
    family = psutil.Process(ui.pid).children(recursive=True)
    ui.send_signal(signal.SIGINT)
    assert ui.wait(60) == 0
    wait_until(lambda: not any(map(is_alive, family)), 30)


def row(page, place):
    return page.locator(f'.ag-row[row-index="{place}"]')


def cell(page, place, column):
    return row(page, place).locator(f'[col-id="{column}"]')


def test_the_link_leads_to_trials_curves_sweeps_and_the_model(page, link):
    descent = regkit.run("solver=gd", "lr=0.1,99", "lam=3.792690190732246e-08,1", "epochs=20")
    result = regkit.run("degree=range(1,11)", "lam=logspace(-6,2,20)", "plots=false")
    ranked, address = result.trials.sort_values("val_rmse"), link()
    experiment, view = address.partition("/runs?")[0], address.rpartition("=")[0]

    page.goto(address)
    for place, run_id in enumerate(ranked.run_id[:5], start=1):  # below the parent
        assert run_id in row(page, place).locator('a[href*="/runs/"]').first.get_attribute("href")
    table = page.locator(".ag-root").first.bounding_box()
    for column in ("metrics.`val_rmse`", "tags.`status`"):
        box = cell(page, 1, column).bounding_box()
        assert box["x"] + box["width"] <= table["x"] + table["width"] <= 1280

    page.locator('label:has(input[value="CHART"])').click()
    lines = page.wait_for_function(LINES_DRAWN).json_value()
    for setting, axis in (("degree", np.array), ("lam", np.log10)):
        best = result.trials.groupby(setting).val_rmse.min()
        expected = pytest.approx(np.r_[axis(best.index), best])
        assert expected in lines, setting

    page.locator('label:has(input[value="TABLE"])').click()
    for place in (1, 2):
        row(page, place).locator("input[type=checkbox]").first.check()
    page.get_by_role("button", name="Compare", exact=True).click()
    for trial in ranked.trial[:2]:
        page.get_by_text(re.compile(rf"^\w{{3}}{trial:05d} ")).wait_for()

    parent = json.loads((descent.folder / "mlflow.json").read_text())["run_id"]
    page.goto(f"{view}={parent}")
    cell(page, 4, "tags.`status`").get_by_text("diverged").wait_for()
    page.get_by_text("3.79×10⁻⁸").first.wait_for(state="attached")

    page.goto(f"{view}=regkit-sweeps")
    for place, sweep in enumerate([result, descent]):
        score = f"{sweep.problems[0].scores['val_rmse']}"
        cell(page, place, "metrics.`selected_val_rmse`").get_by_text(score[:8]).wait_for()

    page.goto(f"{experiment}/models")
    page.get_by_role("link", name="model", exact=True).first.click()
    page.get_by_text(f"{ranked.val_rmse.iloc[0]}"[:12]).first.wait_for()
    page.get_by_role("button", name="Register model").wait_for()

    page.goto(f"{experiment}/runs/{parent}/artifacts/report.html")
    report = page.frame_locator("iframe")
    report.locator("[name=lr]").press("End")
    report.locator("#verdict").get_by_text("diverged").wait_for()
    report.locator('[data-title="Loss by epoch"] path').first.wait_for(state="attached")

    page.goto(f"{experiment}/runs/{parent}/artifacts/plots/fit.png")
    page.reload()  # the viewer keeps its file when only the address changes
    width = Image.open(descent.folder / "plots/fit.png").width
    page.wait_for_function(f"[...document.images].some(image => image.naturalWidth == {width})")
