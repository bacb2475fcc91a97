"""Regenerates studies.md and gallery/: python docs/gallery.py"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

import regkit

DOCS = Path(__file__).parent
SHOWN = {
    "auto": ["effects"],
    "overfitting": ["fits", "error_by_degree", "weights"],
    "more_data": ["fits", "learning_curves_1"],
    "ridge": ["fits", "error_by_lam", "paths"],
    "lasso": ["paths", "penalty_balls"],
    "learning_rate": ["loss_curves"],
    "batch_size": ["trajectories", "loss_by_update", "loss_curves"],
    "schedules": ["trajectories"],
    "loss_surface": ["loss_surface", "descent"],
    "feature_scaling": ["trajectories", "steps_to_converge"],
    "normal_vs_gd": ["timing"],
    "least_squares": ["three_views", "residuals"],
    "multi_output": ["error_by_target"],
    "neighbors": ["fits", "rivals"],
    "comparison": ["methods"],
    "bias_variance": ["bias_variance"],
    "double_descent": ["double_descent"],
}
INTRODUCTION = """\
# Studies

`regkit experiment=NAME` runs a study, and `dataset=FILE target=COLUMN` points it at your own data.
One that needs a known truth, generated rows or just two weights says so. `python docs/gallery.py`
regenerates this page.

Any sweep gets the figures that suit it: error against each varied number, a degree × λ heat map,
the rival solvers, the wins over seeds, lasso paths, loss curves, the fit and the learning curve.
`figures=[NAME,...]` adds any of those named below. Fits and weights are those of the first target
and the first seed, and only the first six problems that differ in more than the seed are drawn.
"""


def section(study: str, folder: str) -> str:
    result = regkit.run(f"experiment={study}", "tracking_uri=none", f"output_dir={folder}")
    about, images = result.problems[0], []
    for stem in SHOWN[study]:
        (source,) = Path(folder, "plots").glob(f"{stem}.*")
        copy = DOCS / "gallery" / f"{study}-{source.name}"
        if source.suffix == ".png":
            Image.open(source).quantize(128, dither=Image.Dither.NONE).save(copy, optimize=True)
        else:
            shutil.copyfile(source, copy)
        images.append(f"![{result.figures[stem].finding}](gallery/{copy.name})")
    names = ", ".join(f"`{name}`" for name in about.figures)
    return "\n".join([f"## {study}\n", f"{about.description} Figures: {names}.\n", *images, ""])


if __name__ == "__main__":
    shutil.rmtree(DOCS / "gallery", ignore_errors=True)
    (DOCS / "gallery").mkdir()
    with TemporaryDirectory() as scratch:
        sections = [section(study, f"{scratch}/{study}") for study in SHOWN]
    (DOCS / "studies.md").write_text("\n".join([INTRODUCTION, *sections]), "utf-8")
