"""The README's commands print what it shows, and the manual's links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from devtools.paths import ROOT, TARGET

README = (ROOT / "README.md").read_text()
SESSIONS = re.findall(r"```sh\n(smalti [^`]*)```\n\n```text\n([^`]*)```", README)


def test_the_readme_has_both_sessions():
    assert len(SESSIONS) == 2


@pytest.mark.parametrize(("commands", "shown"), SESSIONS, ids=[commands.split()[1] for commands, _ in SESSIONS])
def test_commands(tmp_path, commands, shown):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = os.pathsep.join([str(TARGET / "debug"), str(Path(sys.executable).parent), os.environ["PATH"]])
    printed = subprocess.check_output(["sh", "-ec", commands], cwd=tmp_path, env=os.environ | {"PATH": path}, text=True)
    for line in shown.splitlines():
        assert line.removesuffix("...").rstrip() in printed


def test_links():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                    page.name
                )
