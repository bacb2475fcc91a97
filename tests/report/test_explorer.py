"""The report in real browsers. What it shows is held against the folder's CSV files."""

import json
import re
from functools import cache

import browsers
import numpy as np
import pandas as pd
import pytest
from helpers import wait_until
from numpy.testing import assert_allclose

import regkit
from regkit.report import explorer
from regkit.report.figures.selection import charts

SWEEPS = {
    "grid": ["degree=range(1,9)", "lam=0,logspace(-6,2,9)"],
    "descent": ["solver=gd,sgd", "degree=2", "lr=0.05,3", "epochs=40", "tol=0"],
    "rivals": [
        *("dataset=houses", "solver=normal,knn", "degree=1,2", "neighbors=3,9"),
        *("target_transform=none,log", "seed=0,1"),
    ],
}
PLAIN = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−", "-0123456789-", ",")


def number(text):
    text = re.sub(r"^10(?=[⁻⁰¹²³⁴-⁹])", "1e", text).replace("×10", "e")
    return float(text.translate(PLAIN))


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    @cache
    def run(name):
        folder = tmp_path_factory.mktemp(name) / "sweep"
        return regkit.run(*SWEEPS[name], "tracking_uri=none", f"output_dir={folder}")

    return run


class Report:
    def __init__(self, browser, folder, fragment=""):
        self.browser, self.folder = browser, folder.resolve()
        browser.open((self.folder / "report.html").as_uri() + fragment)

    def table(self, name):
        return pd.read_csv(self.folder / f"{name}.csv")

    def each(self, selector, expression):
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.browser.evaluate(f"{nodes}.map(node => {expression})")

    def text(self, selector):
        return self.each(selector, "node.textContent")[0]

    def click(self, selector):
        self.each(selector, "node.scrollIntoView({block: 'center'}) && null")
        box = self.each(selector, "node.getBoundingClientRect().toJSON()")[0]
        self.browser.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def press(self, selector, *keys):
        self.each(selector, "node.focus()")
        for key in keys:
            self.browser.press(key)

    @property
    def trial(self):
        return self.table("trials").loc[int(self.text("#trial-number"))]

    @property
    def coefficients(self):
        cells = self.each("#coefficients tbody tr", "[...node.cells].map(c => c.textContent)")
        return {term: number(value) for term, value, _ in cells}

    def reading(self, title, pixels, axis, log=False):
        """Pixels as values, by the labels of the chart's own ticks."""
        anchor, shift = {"x": ("middle", 0), "y": ("end", 4)}[axis]
        ticks = self.each(
            f'[data-title="{title}"] text[text-anchor={anchor}]',
            f"[+node.getAttribute('{axis}') - {shift}, node.textContent]",
        )
        places, values = [place for place, _ in ticks], [number(text) for _, text in ticks]
        found = np.polyval(np.polyfit(places, np.log(values) if log else values, 1), pixels)
        return np.exp(found) if log else found

    def series(self, title, label):
        path = f'[data-title="{title}"] > svg [data-label="{label}"] path'
        drawn = self.each(path, "node.getAttribute('d')")[0]
        x, y = np.array(re.findall(r"[ML]([-\d.]+),([-\d.]+)", drawn), float).T
        return self.reading(title, x, "x"), self.reading(title, y, "y")

    def assert_shows_its_trial(self):
        trial, table = self.trial, self.table("coefficients")
        assert number(self.text("#validation")) == pytest.approx(trial.val_rmse, rel=1e-3)
        assert number(self.text("#training")) == pytest.approx(trial.train_rmse, rel=1e-3)
        assert self.text("#verdict") == trial.verdict
        own = table[table.trial == trial.trial]
        expected = dict(zip(own.term, own.coefficient, strict=True))
        assert self.coefficients == pytest.approx(expected, rel=1e-4, abs=0)
        assert self.each("#trials [aria-current] td", "node.textContent")[0] == str(trial.trial)
        assert self.text("#missing") == ""


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    with getattr(browsers, request.param)() as own:
        yield own


def test_the_keys_move_through_the_trials_and_the_fit_follows(browser, swept):
    report = Report(browser, swept("grid").folder)
    assert report.trial.selected
    assert report.text(".finding") == swept("grid").problems[0].finding
    for control, key, degree, lam in [
        ("lam", "Home", report.trial.degree, 0),
        ("degree", "End", 8, 0),
        ("lam", "ArrowRight", 8, 1e-6),
        ("degree", "ArrowLeft", 7, 1e-6),
        ("lam", "End", 7, 100),
    ]:
        report.press(f"[name={control}]", key)
        assert (report.trial.degree, report.trial.lam) == pytest.approx((degree, lam))
        report.assert_shows_its_trial()
        x, y = report.series("The fit to the training rows", "fit")
        exact = report.table("coefficients").query(f"trial == {report.trial.trial}").coefficient
        assert_allclose(y, np.polyval(exact[::-1], x), atol=0.03)

        # The curve is the one through this trial, and the ring is on it.
        degrees, errors = report.series("Error by degree", "validation")
        line = report.table("trials").query(f"lam == {report.trial.lam}")
        assert_allclose([degrees, errors], [line.degree, line.val_rmse], atol=0.01)
        (ring,) = report.each('[data-title="Error by degree"] > svg .ring', "node.cx.baseVal.value")
        assert report.reading("Error by degree", ring, "x") == pytest.approx(degree, abs=0.01)


def test_a_row_or_a_cell_is_clicked_and_the_address_keeps_it(browser, swept):
    report = Report(browser, swept("grid").folder)
    ranked = report.table("trials").sort_values("val_rmse").trial.tolist()
    report.click("#trials tbody tr:nth-child(6) td")
    assert report.trial.trial == ranked[5]
    report.press("#listing", "ArrowDown", "ArrowDown", "ArrowUp")
    assert report.trial.trial == ranked[6]

    report.click('[data-title="Error by degree and λ"] rect:last-child')  # the top right
    assert (report.trial.degree, report.trial.lam) == (8, 100)
    fragment = browser.evaluate("location.hash")
    assert fragment == f"#trial={report.trial.trial}"
    shared = Report(browser, report.folder, fragment)
    assert (shared.trial.degree, shared.trial.lam) == (8, 100)
    shared.assert_shows_its_trial()
    assert "trial 999, which is not" in Report(browser, report.folder, "#trial=999").text(
        "#missing"
    )


def test_a_heading_sorts_and_no_request_leaves_the_page(browser, swept):
    report = Report(browser, swept("grid").folder)
    for ascending in (True, False):
        report.click("#trials th:nth-child(5) button")
        shown = report.each("#trials td:nth-child(5)", "+node.textContent")
        assert shown == pytest.approx(sorted(report.table("trials").lam, reverse=not ascending))
    fetched = browser.evaluate("performance.getEntriesByType('resource').map(each => each.name)")
    assert [name for name in fetched if not name.startswith("data:")] == []
    page = (report.folder / "report.html").read_text("utf-8")
    assert set(re.findall(r'(?:href|src)="(.{5})', page)) == {"data:", "#plot"}
    assert "default-src 'none'" in page


@pytest.mark.parametrize("trial", [0, 2], ids=["gd", "sgd"])
def test_a_descent_plays_by_epoch(browser, swept, trial):
    report = Report(browser, swept("descent").folder, f"#trial={trial}&epoch=3")
    losses = report.table("history").query(f"trial == {trial}").set_index("epoch").train_loss
    assert report.text("#moment") == "3"
    assert number(report.text("#loss").split()[-1]) == pytest.approx(losses[3], rel=1e-3)
    # The line and the coefficients are those that have this loss.
    rows = report.series("The fit to the training rows", "fit")
    polynomial = list(report.coefficients.values())[::-1]
    assert_allclose(rows[1], np.polyval(polynomial, rows[0]), atol=0.02)
    points = swept("descent").exhibit("points").query("not is_test")
    residuals = np.polyval(polynomial, points.x) - points.actual
    assert np.mean(residuals**2) / 2 == pytest.approx(losses[3], rel=1e-3)

    report.press("#epoch", "End", "ArrowLeft", "ArrowLeft", "ArrowLeft")
    assert browser.evaluate("location.hash") == f"#trial={trial}&epoch={report.text('#moment')}"
    report.press("#play", "Enter")
    wait_until(lambda: report.text("#moment") == "finished", 20)
    assert report.text("#play") == "Play"
    report.assert_shows_its_trial()


def test_a_diverged_trial_says_so(browser, swept):
    report = Report(browser, swept("descent").folder, "#trial=1")
    assert (report.text("#verdict"), report.text("#validation")) == ("diverged", "none")
    assert report.coefficients == {}
    assert report.each("#usage", "node.hidden") == [True]


def test_every_setting_has_a_control_and_every_model_its_own_fit(browser, swept):
    result = swept("rivals")
    report = Report(browser, result.folder, "#trial=0")
    assert set(report.each("#controls [name]", "node.name")) == {
        *("seed", "solver", "degree", "neighbors", "target_transform")
    }
    for control, expected in [
        ("target_transform", (0, "normal", "log")),
        ("solver", (0, "knn", "log")),
        ("seed", (1, "knn", "log")),
    ]:
        report.press(f"[name={control}]", "End")
        assert tuple(report.trial[["seed", "solver", "target_transform"]]) == expected
        report.assert_shows_its_trial()
        actual, predicted = report.series("The fit to the training rows", "training rows")
        rmse = np.sqrt(np.mean((actual - predicted) ** 2))
        assert rmse == pytest.approx(report.trial.train_rmse, rel=0.02)


def test_a_columns_name_stays_text(browser, project):
    name = "</script><b id=bold>a"
    x = np.linspace(0, 1, 30)
    pd.DataFrame({name: x, "y": np.sin(5 * x)}).to_csv("odd.csv", index=False)
    result = regkit.run("dataset=odd.csv", "target=y", "degree=1,2", "tracking_uri=none")
    report = Report(browser, result.folder)
    assert any(name in term for term in report.coefficients)
    assert name in report.each("#charts .across", "node.textContent")
    assert report.each("#bold", "1") == []


@pytest.mark.parametrize("width", [390, 1280])
def test_the_error_the_verdict_and_every_label_are_readable_at_this_width(browser, swept, width):
    if not isinstance(browser, browsers.Chromium):
        width = max(width, 500)  # Firefox's narrowest window
        browser.driver.set_window_rect(width=width)
    else:
        browser.page.set_viewport_size({"width": width, "height": 800})
    report = Report(browser, swept("rivals").folder)
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    edges = report.each(
        "th, #validation, #verdict",
        "[node.id || node.textContent.trim(), node.getBoundingClientRect().right]",
    )
    wanted = [right for name, right in edges if name in ("val_rmse", "verdict", "validation")]
    assert len(wanted) >= 6
    assert max(wanted) <= width
    # A tile is at most 5 inches wide, and its type has 10 points.
    tiles = report.each(".tiles svg", "[node.clientWidth, +node.getAttribute('width')]")
    assert min(10 / 72 * 100 * shown / natural for shown, natural in tiles) >= 10


def sent(result):
    page = (result.folder / "report.html").read_text("utf-8")
    return json.loads(re.search(r'id="explorer-data">(.*?)</script>', page)[1])


def test_a_thousand_trials_of_many_terms_stay_under_three_megabytes():
    sweep = "dataset=linear", "dataset.dimensions=7", "degree=3", "lam=logspace(-3,3,1000)"
    result = regkit.run(*sweep, "tracking_uri=none")
    assert (result.folder / "report.html").stat().st_size < 3e6
    data = sent(result)
    assert len(data["coefficients"]["places"]) == len(data["charts"]["0"]["fitted"]) == 1000


def test_the_explorer_starts_on_the_problem_that_the_page_describes():
    sweep = "dataset=sine,houses", "degree=1,2", "seed=range(0,3)", "plots=false"
    result = regkit.run(*sweep, "tracking_uri=none")
    data = sent(result)
    assert data["trials"][data["start"]] == result.problems[0].selected != data["trials"][0]
    assert [control["name"] for control in data["controls"]] == ["dataset", "seed", "degree"]


@pytest.mark.parametrize(("dimensions", "is_drawn"), [(1, True), (3, False)])
def test_the_truth_is_drawn_only_where_it_is_a_curve(dimensions, is_drawn):
    feature = "features=[x]" if dimensions == 1 else "features=[x0]"
    sweep = "dataset=linear", f"dataset.dimensions={dimensions}", feature, "default_figures=false"
    marks = sent(regkit.run(*sweep, "tracking_uri=none"))["charts"]["0"]["fit"]["marks"]
    assert any(mark["label"] == "truth" for mark in marks) == is_drawn


def test_what_does_not_fit_or_fails_is_named_on_the_page(browser, monkeypatch):
    monkeypatch.setattr(explorer, "MOST_COEFFICIENTS", 5)
    monkeypatch.setattr(charts, "curve_chart", lambda *_: 1 / 0)
    result = regkit.run("degree=3,9", "default_figures=false", "tracking_uri=none")
    missing = Report(browser, result.folder, "#trial=1").text("#missing")
    assert "could not be drawn (ZeroDivisionError" in missing
    assert "coefficients.csv has them" in missing
