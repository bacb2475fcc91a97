"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_resolve(cli, page):
    Path("docs").mkdir()
    shutil.copy(ROOT / "docs" / "houses.csv", "docs")
    text = page.read_text("utf-8")
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if re.match(r"# \S+\.(yaml|py)\n", code):
            (path := Path(code.split()[1])).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(code)
        elif language == "python":
            subprocess.run([sys.executable, "-c", code], check=True)
        elif language == "sh":
            for line in code.splitlines():
                assert cli(*shlex.split(line.partition(" > ")[0])[1:])[0] == 0, line
    for link in re.findall(r'(?:\]\(|src=")([^)"#]+)', text):
        assert (page.parent / link).exists()
