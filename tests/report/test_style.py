"""What all figures share: their size, their tiles, their fonts and their files."""

import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import quick_run, require
from lessons import assert_tidy, drawn
from matplotlib import font_manager
from PIL import Image

import regkit
from regkit.report.figures import catalogue, effects, fonts, methods, style
from regkit.report.figures.palette import in_palette
from regkit.report.figures.render import render
from regkit.results.comparison import Comparison
from regkit.store.folder import Folder

LONG = "average_household_income_in_the_{}_quarter_before_the_survey_in_local_currency"
WORDY = "the price of a house that was sold in the county during the year, in thousands "
UNASSIGNED = "\u0378\u0379"  # no font has these
NOT_IN_DEJAVU = "価格"


@pytest.fixture(autouse=True)
def _styled():
    with style.styled():
        yield


def words(figure):
    """Each drawn text, without the spaces that wrapping changes."""
    return [squeezed(text.get_text()) for text in drawn(figure)[1]]


def squeezed(text):
    return "".join(text.split())


def line(label="x"):
    figure, axes = style.single("A line")
    axes.plot([0, 1], [0, 1])
    style.labelled(axes, label, "y")
    return figure


def finished(*arguments):
    result = quick_run(*arguments)
    needed = catalogue.exhibits_needed(result._finished)
    return result._sweep.with_exhibits(result._finished, needed)


@pytest.fixture
def no_fonts(monkeypatch):
    monkeypatch.setattr(fonts, "_installed", list)
    fonts.fallbacks.cache_clear()
    yield
    fonts.fallbacks.cache_clear()


def test_a_figure_grows_to_hold_long_words_in_full():
    texts = [f"title {WORDY * 4}", f"detail {WORDY * 4}", LONG.format("first"), LONG.format("last")]
    entries = [f"{n} {WORDY[: 10 * n]}" for n in range(1, 9)]
    figure, axes = style.single(*texts[:2])
    for entry in entries:
        axes.plot([0, 3e6], [1e-7, 2e-7], label=entry)
    style.labelled(axes, *texts[2:])
    style.legend(figure, axes, columns=8)
    assert_tidy(figure)
    assert {squeezed(text) for text in texts + entries} <= set(words(figure))
    assert figure.pixels[0] == 1280
    assert len(figure.arrange()) == 1


def test_each_panel_is_a_tile_with_its_own_labels_and_so_is_the_legend():
    figure, grid = style.panels(5, "Five", sharex=True, sharey=True)
    for axes in grid:
        axes.plot([0, 7], [0, 400], label="line")
        axes.set_title(WORDY)
    figure.colorbar(grid[1].pcolormesh([[0, 1e6]]), ax=grid[1], label=WORDY)
    style.legend(figure, grid[0])
    assert_tidy(figure)
    assert len(figure.arrange()) == 6
    assert words(figure).count("400") == words(figure).count("0") // 2 == 5


@pytest.mark.parametrize("which", "xy")
@pytest.mark.parametrize("names", [["a b", "c d"], [WORDY, "b"], [*map(LONG.format, range(9))]])
def test_every_name_on_an_axis_is_drawn_clear_of_the_others(which, names):
    figure, (axes, _) = style.panels(2, "Names", height=1.5)
    getattr(axes, f"set_{which}ticks")(range(len(names)), names)
    assert_tidy(figure)
    assert {squeezed(name) for name in names} <= set(words(figure))


def test_crowded_numbers_are_thinned_out_and_keep_their_values():
    figure, axes = style.single("Numbers")
    axes.set(
        xticks=np.arange(1_000_000, 1_000_040), yticks=np.arange(1950, 2020), ylim=(1950, 2020)
    )
    axes.set_xlim(1_000_000, 1_000_040)
    assert_tidy(figure)
    for axis, form in ((axes.xaxis, "{:,.0f}"), (axes.yaxis, "{:.0f}")):
        labels = [label.get_text() for label in axis.get_ticklabels()]
        assert len(labels) > 2
        assert labels == [form.format(value) for value in axis.get_ticklocs()]


def test_a_tick_at_0_has_no_rounding_error_but_a_log_axis_keeps_its_tiny_numbers():
    figure, axes = style.single("Zeros")
    axes.set(xticks=[-0.1, 0.1 + 0.2 - 0.3, 0.1], yscale="log", ylim=(1e-40, 1), yticks=[1e-40, 1])
    assert set(words(figure)) == {"Zeros", "−0.1", "0", "0.1", "10⁻⁴⁰", "1"}


def test_a_plugins_log_axis_twin_and_notes_get_room():
    figure, axes = style.single("A plugin's")
    axes.loglog([1, 1e9], [1, 1e3])
    axes.twinx().set(ylabel="twin", ylim=(0, 50_000))
    axes.annotate("above", (0.5, 1.2), xycoords="axes fraction")
    assert_tidy(figure)
    assert not any("$" in word for word in words(figure))


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        (lambda axes: axes.text(0.5, 0.5, "tiny", size=8), "too small"),
        (lambda axes: axes.text(0.9, 0.5, "across two tiles"), "is cut"),
        (lambda axes: axes.set_xticks([0.5, 0.51], ["one", "two"]), "overlaps"),
        (lambda axes: axes.plot([0.5, 2], [0.5, 0.5], clip_on=False, scalex=False), "across"),
    ],
)
def test_the_check_of_tidiness_finds_faults(fault, complaint):
    figure, (axes, *_) = style.panels(1 if complaint == "too small" else 2, "Faults")
    figure.arrange()
    fault(axes)
    with pytest.raises(AssertionError, match=complaint):
        assert_tidy(figure)


@pytest.mark.parametrize("most", [4, 12, 30])
def test_different_names_stay_different_when_shortened(most):
    names = [LONG.format(n) for n in ("first", "second", "second", "2nd")]
    names += ["x" * 50, "x" * 51, "x" * 25 + "y" + "x" * 25, "age", style.short("x" * 50, most)]
    labels = style.shorten_all(names, most)
    assert len(set(labels)) == len(set(names))
    assert labels[1] == labels[2]
    assert labels[-2] == "age"


def test_a_shortened_name_shows_where_it_differs():
    first, second = style.shorten_all([LONG.format("first"), LONG.format("second")], 24)
    assert "first" in first
    assert "second" in second
    assert len(first) == len(second) == 24


def test_japanese_is_drawn_in_a_font_installed_after_matplotlib_listed_its_fonts(
    monkeypatch, caplog
):
    require(not fonts.fallbacks(frozenset(NOT_IN_DEJAVU))[1], "needs a Japanese font")
    listed = [font for font in font_manager.fontManager.ttflist if "DejaVu" in font.name]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", listed)
    fonts.fallbacks.cache_clear()
    pictures = []
    for first in NOT_IN_DEJAVU:
        for place in range(4):
            title, label, tick, entry = (first if n == place else "a" for n in range(4))
            figure, axes = style.single(title)
            axes.plot([0, 1], label=entry)
            axes.set_xticks([0, 1], ["b", tick])
            style.labelled(axes, label)
            style.legend(figure, axes)
            pictures.append(drawn(figure)[0].tobytes())
            assert first in words(figure)
    assert len(set(pictures)) == 8  # as boxes, the two characters would look alike
    assert not caplog.records


def test_without_a_font_names_are_spelled_out_and_a_note_gives_the_remedy(no_fonts, tmp_path):
    x = np.arange(30.0)
    pd.DataFrame({"価": x, "格": np.sin(x)}).to_csv(file := tmp_path / "a.csv", index=False)
    result = finished(f"dataset={file}", "target='格'", "figures=[fit]", "default_figures=false")
    (note,) = render(result)[1]
    assert "価格" in note
    assert "fonts-noto-cjk" in note
    figure = catalogue.orders(result)[0].draw()
    assert {"[4FA1]", "[683C]"} <= set(words(figure))
    with pytest.warns(UserWarning, match="No installed font"):
        figure.savefig(io.BytesIO())


def test_a_font_of_placeholders_does_not_count_as_having_a_character():
    assert fonts.fallbacks(frozenset(UNASSIGNED)) == ([], frozenset(UNASSIGNED))


def test_a_notebook_that_goes_past_savefig_gets_the_figure_laid_out():
    figure = line()
    figure.canvas.print_figure(stream := io.BytesIO())
    assert Image.open(stream).size == line().pixels


def test_a_palette_keeps_flat_colours_exactly_and_blends_nearly():
    rgba = np.full((60, 200, 4), 255, np.uint8)
    rgba[:20, :, :3] = np.repeat(np.random.default_rng(0).integers(0, 256, (20, 3)), 10, axis=0)
    rgba[20:40, :, :3] = np.arange(200)[:, None]
    errors = abs(np.array(in_palette(rgba).convert("RGB")).astype(int) - rgba[..., :3])
    assert errors[:20].max() == errors[40:].max() == 0
    assert errors.max() < 16


def test_pictures_describe_their_files_and_a_folder_gets_the_vector_ones(tmp_path):
    result = finished("experiment=loss_surface", "figures=[descent,fit]", "default_figures=false")
    pictures, notes = render(result, "svg")
    assert not notes
    for picture in pictures:
        assert Image.open(io.BytesIO(picture.content)).size == picture.size
    gif, png = pictures
    assert len(gif.tiles) >= 2
    assert len(png.tiles) == 1
    assert len(png.content) < 60_000
    Folder(tmp_path).write_report(result, pictures, "")
    written = {path.name for path in tmp_path.glob("plots/*.*")}
    assert written == {"descent.gif", "fit.png", "fit.svg"}
    assert b"<image" not in (tmp_path / "plots/fit.svg").read_bytes()


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_a_vector_file_is_the_same_at_any_time_in_any_process(suffix, start):
    line("λ").save(here := io.BytesIO(), suffix)
    program = (
        "import sys, io; from regkit.report.figures import style\n"
        "with style.styled():\n"
        "    figure, axes = style.single('A line'); axes.plot([0, 1], [0, 1])\n"
        "    style.labelled(axes, '\\u03bb', 'y')\n"
        f"figure.save(stream := io.BytesIO(), '{suffix}')\n"
        "sys.stdout.buffer.write(stream.getvalue())"
    )
    there = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert here.getvalue().startswith(start)
    assert there.stdout == here.getvalue()
    assert there.stderr == b""


MANY = ("dataset=sine", "dataset.noise=0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8", "checks=false")


def test_more_than_six_problems_are_drawn():
    stems = [order.stem for order in catalogue.within_limit(catalogue.orders(finished(*MANY)))[0]]
    assert {f"fit_{number}" for number in range(8)} <= set(stems)


def test_figures_past_the_limit_are_named_and_both_remedies_work(monkeypatch, cli):
    monkeypatch.setattr(catalogue, "ALWAYS_DRAWN_PROBLEMS", 1)
    monkeypatch.setattr(catalogue, "MOST_FIGURES", 1)
    arguments = ("dataset=sine", "dataset.noise=0.1,0.7", "tracking_uri=none")
    _, out, err = cli(*arguments, "output_dir=few")
    note = next(line for line in (out + err).splitlines() if "left out" in line)
    assert "noise=0.7" in note
    assert "noise=0.1" not in note
    assert not list(Path("few").glob("plots/*_1.png"))
    everything = set(regkit.load("few").figures)
    assert "fit_1" in everything
    _, out, err = cli(*arguments, re.search(r"figures=\[.*?\]", note)[0], "output_dir=all")
    assert "left out" not in out + err
    assert {path.stem for path in Path("all").glob("plots/*.png")} == everything


def test_effects_of_long_names_and_many_levels_are_tidy_and_told_apart():
    random = np.random.default_rng(0)
    shop = random.integers(0, 30, 300)
    x = pd.DataFrame({LONG.format(n): random.normal(size=300) for n in ("first", "second")})
    y = 3 * x.iloc[:, 0] + x.prod(axis=1) + shop / 10 + random.normal(size=300) / 10
    x["shop"] = [f"the shop with the number {n} of the whole chain" for n in shop]
    figure = regkit.sweep(x, y, basis="spline").figures["effects"]
    assert_tidy(figure)
    assert figure.finding.startswith(f"{LONG.format('first')} has the strongest effect")
    drawn_words = words(figure)
    assert "shop(12of30levelsnamed)" in drawn_words
    assert len({word for word in drawn_words if word.startswith("thesh")}) == 12
    assert len({word for word in drawn_words if word.startswith("average") and "…" in word}) == 2


@pytest.mark.parametrize(
    ("strengths", "errors", "finding"),
    [
        ([3, 2, 1], [0, 0, 0], "a has the strongest effect on y"),
        ([3, 2.99, 2.98], [0, 0, 0], "a, b and c have about equally strong effects on y"),
        ([3, 2, 1], [9, 0, 0], "The effects on y"),
        ([3, 2, 1], [9, 9, 9], "No feature has a clear effect on y"),
        ([3, 2, 1], [9, 9], "The effects on y"),  # nothing is known of the one that is not drawn
    ],
)
def test_the_title_of_effects_claims_only_what_the_bands_allow(strengths, errors, finding):
    listed = pd.DataFrame({"effect": range(3), "name": list("abc"), "strength": strengths})
    rows = [(n, sign * strengths[n], error) for n, error in enumerate(errors) for sign in (-1, 1)]
    curves = pd.DataFrame(rows, columns=["effect", "value", "standard_error"])
    assert effects._finding(listed, curves, "y") == finding


@pytest.mark.parametrize(
    ("ranks", "p_value", "ending"),
    [
        ([1, 2], 0.001, "has the lowest test error"),
        ([1, 2], 0.5, "has the lowest test error, but not clearly"),
        ([1, 1], 1.0, "tie for the lowest test error"),
    ],
)
def test_methods_with_long_names_are_told_apart_and_a_tie_is_called_one(ranks, p_value, ending):
    names = [LONG.format("first"), LONG.format("second")]
    columns = {"method": names, "test_rmse": ranks, "rank": ranks, "p_value": [np.nan, p_value]}
    figure = methods.draw_comparison(
        Comparison(pd.DataFrame(columns).assign(dataset=WORDY, se=0.1), [])
    )
    assert_tidy(figure)
    assert figure.finding.endswith(ending)
    assert len({label.get_text() for label in figure.axes[0].get_yticklabels()}) == 2


def test_compare_writes_the_format_that_its_figures_name_says(cli):
    cli("dataset=sine", "solver=normal,knn", "plots=false", "tracking_uri=none", "output_dir=a")
    for name, start in {"c.png": b"\x89PNG", "c.SVG": b"<?xml", "c.pdf": b"%PDF"}.items():
        assert cli("compare", "a", "--figure", name)[0] == 0
        assert Path(name).read_bytes().startswith(start)


def test_plot_format_reaches_the_folder_and_survives_a_resume(cli):
    assert cli("plot_format=pdf", "tracking_uri=none", "output_dir=sweep")[0] == 0
    (file := Path("sweep/plots/fit.pdf")).unlink()
    assert cli("resume", "sweep")[0] == 0
    assert file.read_bytes().startswith(b"%PDF")
