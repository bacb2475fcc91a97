"""The manual's examples run and print what it shows, and its links lead somewhere.

| A block of            | Is                                                          |
|-----------------------|-------------------------------------------------------------|
| `sh` or `python`      | run                                                         |
| `text`                | what the example just before it prints, but for each `...`  |
| `console`             | composed but not run under studies/, and else left alone    |
| any, from `# FILE` on | written to that file, for the examples after it             |
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def matches(shown, printed):
    """A line of `...` stands for any lines, and `...` within a line for any part of that line."""
    pattern = ""
    for line in shown.splitlines():
        if line.strip() == "...":
            pattern += r"(?:.*\n)*"
        else:
            pattern += ".*".join(map(re.escape, line.rstrip().split("..."))) + r" *\n"
    return re.fullmatch(pattern, printed) is not None


def run_commands(cli, code, *more):
    printed = ""
    for line in code.splitlines():
        command, redirected, _ = line.partition(" > ")
        status, out, error = cli(*shlex.split(command)[1:], *more)
        assert status == 0, f"{line}\n{error}"
        printed += "" if redirected else out
    return printed


def check_examples(cli, text, compose_console=False):
    printed = None
    for language, code in BLOCK.findall(text):
        before, printed = printed, None
        if re.match(r"# \S+\.(yaml|py)\n", code):
            (path := Path(code.split()[1])).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(code, "utf-8")
        elif language == "python":
            printed = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8")
        elif language == "sh":
            printed = run_commands(cli, code)
        elif language == "console" and compose_console:
            run_commands(cli, code, "--cfg", "job")  # tests/studies runs the studies themselves
        elif language == "text":
            assert before is not None, f"No sh or python block comes just before:\n{code}"
            assert matches(code, before), f"The page shows:\n{code}\nBut it prints:\n{before}"


def links(page):
    """Each local link's file, and its heading or ''."""
    prose = BLOCK.sub("", page.read_text("utf-8"))
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose):
        file, _, heading = link.partition("#")
        yield (page.parent / file).resolve() if file else page, heading


def headings(page):
    """As GitHub spells them in a link."""
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@each_page
def test_a_pages_examples_run_and_print_what_it_shows(cli, page):
    Path("docs").mkdir()
    shutil.copy(DOCS / "houses.csv", "docs")
    check_examples(cli, page.read_text("utf-8"), compose_console=page.parent.name == "studies")


@each_page
def test_a_pages_links_resolve(page):
    for file, heading in links(page):
        assert file.parent == DOCS / "gallery" or file.exists()
        assert not heading or heading in headings(file), f"{file.name}#{heading}"


def test_the_gallery_has_every_image_that_a_page_shows():
    images = {file for page in PAGES for file, _ in links(page) if file.parent == DOCS / "gallery"}
    assert not [image.name for image in images if not image.exists()], "Run docs/gallery.py."


@pytest.mark.parametrize(
    ("shown", "is_right"),
    [
        ("Best: degree 3.\nRMSE 0.144, R² 0.9.\nDone.", True),
        ("...\nRMSE 0.144, ...\n...", True),
        ("Best: ... 3.\n...\nDone.", True),
        ("...\nRMSE 0.145, ...\n...", False),  # a wrong digit
        ("...\nRMSE 0.14, ...\n...", False),  # a lost digit
        ("Best: degree 3.\nDone.", False),  # a line is left out without saying so
        ("Best: degree 3.", False),
        ("Best: ... R² 0.9.\nDone.", False),  # dots within a line do not reach the next
        ("...\nDone.\n...\nBest: degree 3.\n...", False),
    ],
)
def test_shown_output_may_leave_things_out_but_not_change_them(shown, is_right):
    assert matches(shown, "Best: degree 3.\nRMSE 0.144, R² 0.9.\nDone.\n") == is_right


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```python\nprint(6 * 7)\n```\n\nIt prints:\n\n```text\n41\n```", "But it prints"),
        ("```sh\nregkit --version\n```\n```text\nregkit 0\n```", "But it prints"),
        ("```console\nregkit experiment=ridge\n```\n```text\n...\n```", "No sh or python"),
        ("```console\nregkit experiment=ridge lamb=1\n```", "lamb"),
    ],
)
def test_a_wrong_page_fails(cli, text, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_examples(cli, text, compose_console=True)
