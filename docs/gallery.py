"""Draws the images that the manual shows: python docs/gallery.py

A link to gallery/STUDY-FIGURE.png asks for that figure of that study.
"""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import regkit

DOCS = Path(__file__).parent
GALLERY = DOCS / "gallery"

if __name__ == "__main__":
    text = "".join(
        page.read_text("utf-8") for page in [DOCS.parent / "README.md", *DOCS.rglob("*.md")]
    )
    wanted = sorted(set(re.findall(r"gallery/(\w+)-(\w+\.\w+)", text)))
    shutil.rmtree(GALLERY, ignore_errors=True)
    GALLERY.mkdir()
    with TemporaryDirectory() as scratch:
        for study, file in wanted:
            if not (folder := Path(scratch, study)).exists():
                regkit.run(f"experiment={study}", "tracking_uri=none", f"output_dir={folder}")
            shutil.copyfile(folder / "plots" / file, GALLERY / f"{study}-{file}")
