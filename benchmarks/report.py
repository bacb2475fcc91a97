"""report.html at 1,000 trials: its size, the time to make it, and the explorer's slowest redraw."""

import shutil
from collections.abc import Iterator
from functools import partial

from playwright.sync_api import sync_playwright

import regkit
from benchmarks.harness import duration, timed
from regkit.report.explorer import problems_with_charts
from regkit.report.page import report
from regkit.store.config import read_config

SWEEPS = {
    "10 degrees × 100 λ": ("degree=range(1,11)", "lam=logspace(-6,2,100)"),
    "1,000 λ, 120 terms": (
        *("dataset=linear", "dataset.dimensions=7"),
        *("degree=3", "lam=logspace(-3,3,1000)"),
    ),
    "100 seeds × 10 degrees": ("seed=range(0,100)", "degree=range(1,11)"),
    "1,000 descents": ("solver=gd", "lr=logspace(-3,0,1000)", "epochs=100"),
}
# From a slider's move until the browser has painted, over 20 moves.
SLOWEST_REDRAW = """async () => {
    const slider = [...document.querySelectorAll("#controls input")].at(-1), times = [];
    slider.scrollIntoView();
    const painted = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    await painted();
    for (let move = 0; move < 20; move++) {
        const start = performance.now();
        slider.value = Math.round(slider.max * move / 19);
        slider.dispatchEvent(new Event("input"));
        await painted();
        times.push(performance.now() - start);
    }
    return Math.max(...times) / 1000;
}"""


def make_page(result: regkit.Result) -> str:
    replays = result._sweep.replays(problems_with_charts(result._finished))
    return report(result._finished, read_config(result.folder), [], [], replays)


def rows() -> Iterator[str]:
    yield "\n| Report of 1,000 trials | Size | Time to make | Slowest redraw |\n|---|--:|--:|--:|"
    for job, settings in SWEEPS.items():
        result = regkit.run(*settings, "tracking_uri=none")
        file, making = (result.folder / "report.html").resolve(), timed(partial(make_page, result))
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(file.as_uri())
            redraw = page.evaluate(SLOWEST_REDRAW)
        size = f"{file.stat().st_size / 1e6:.1f} MB"
        yield f"| {job} | {size} | {duration(making.seconds)} | {duration(redraw)} |"
