"""The page of `smalti shard --html`, as headless Chromium shows it."""

import html
import json
import re
import shutil
import subprocess

import pytest

from devtools.paths import ROOT

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
ODD_NAME = "</option></script><img src=x onerror=document.title=1>"

# Clicks as a reader would, and leaves what it saw in the page.
READER = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const column = (index) => all("#collectives tbody tr").map((row) => Number(row.cells[index].dataset.value));
const visible = () => all("figure").filter((it) => it.offsetHeight > 0);
const pictures = () => visible().map((it) => it.textContent.trim().split("\\n"));
const seen = { title: document.title, images: all("img").length, bars: all(".curve rect").length };
const heading = all("#collectives th button").find((it) => it.textContent === "Bytes");
heading.click();
seen.down = column(heading.parentElement.cellIndex);
heading.click();
seen.up = column(heading.parentElement.cellIndex);
seen.changed = all("#diff tbody tr").map((row) => row.cells[0].textContent);
seen.first = pictures();
all("#tensors th button")[0].click();
all("#tensors tbody tr").find((row) => row.cells[0].textContent.startsWith("</option>")).click();
seen.chosen = document.querySelector("select").value;
seen.second = pictures();
document.body.append(Object.assign(document.createElement("output"), { textContent: JSON.stringify(seen) }));
</script>"""


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
def test_tables_sort_and_a_chosen_tensor_is_drawn(smalti, tmp_path):
    program = (ROOT / "examples" / "gpt_train.mlir").read_text().replace('loc("tokens")', f'loc("{ODD_NAME}")')
    page = smalti.run(
        program.encode(), "shard", "--html", "-", "--diff", ROOT / "examples/gpt_train.mlir"
    ).stdout.decode()
    (tmp_path / "page.html").write_text(page.replace("</body>", READER + "</body>"))
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={tmp_path}/profile", "--dump-dom", (tmp_path / "page.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, check=True, text=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search("<output>(.*)</output>", shown)[1]))

    assert (seen["title"], seen["images"]) == ("Sharding of jit_train_step", 0)
    assert seen["changed"] == [ODD_NAME, "tokens"]
    assert seen["bars"] > 50
    assert len(set(seen["up"])) > 5
    assert seen["up"] == sorted(seen["up"]) == seen["down"][::-1]
    assert seen["chosen"].startswith(f"{ODD_NAME}: i32[32,2049]")
    [first], [second] = seen["first"], seen["second"]
    assert "Across: 4 pieces along 'data'" in first
    assert [text.strip() for text in second if "," in text][-4:] == ["0,1", "2,3", "4,5", "6,7"]
