"""The manual's `sh` and `python` blocks run as written, and its links lead somewhere.

A block that needs the reader's own files, a GPU or a download is marked `console` instead.
"""

import re
import shlex
import subprocess
from pathlib import Path
from urllib.parse import unquote

import pytest

from support.command_line import dynavid, dynavid_train

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
HELP_PAGES = sorted((ROOT / "nodes/web/docs").glob("*.md"))
COMMANDS = {"dynavid": dynavid, "dynavid-train": dynavid_train}


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


# The API's examples need a server, and run with the batch tests.
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page) and page.name != "api.md"], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dynavid_core").symlink_to(ROOT / "dynavid_core")
    for language, code in blocks(page):
        if language == "python":
            exec(code, {})
            continue
        for part in re.split(r"^(dynavid(?:-train)? .*)\n", code.replace("\\\n", ""), flags=re.M):
            if part.startswith("dynavid"):
                name, *arguments = shlex.split(part)
                outcome = COMMANDS[name](*arguments)
                assert outcome.code == 0, (part, outcome.err)
            elif part.strip():
                subprocess.run(["bash", "-ec", part], check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        file, _, anchor = unquote(link).partition("#")
        target = page.parent / (file or page.name)
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], link


def test_the_reference_lists_every_node():
    reference = (ROOT / "docs/nodes.md").read_text(encoding="utf-8")
    assert [page.name for page in HELP_PAGES if f"/{page.name})" not in reference] == []
