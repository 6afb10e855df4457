"""Makes docs/images/report.png, an excerpt of the report's page for the example, with headless Chromium."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from devtools.paths import ROOT, TARGET

PICTURE = ROOT / "docs/images/report.png"
WIDTH, HEIGHT = 1200, 930

# Leaves the mesh, the traffic and the time of the summary, and the first figure or table of three sections.
EXCERPT = """
<style>
:root { color-scheme: light; }
dl div:nth-child(3), dl div:nth-child(4), dl div:nth-child(n + 6) { display: none; }
#warnings, #collectives, #tensors, #traffic h3, .curve ~ *, #traffic .scroll ~ * { display: none; }
h2 { margin-top: 1.2rem; }
</style>
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smalti", type=Path, default=TARGET / "debug/smalti", help="the command to run")
    parser.add_argument("--chromium", default="chromium", help="the browser to run")
    options = parser.parse_args()

    report = [options.smalti, "shard", ROOT / "examples/gpt_train.mlir", "--chip", "v5p", "--html", "-"]
    html = subprocess.run(report, check=True, stdout=subprocess.PIPE, text=True).stdout
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "report.html"
        page.write_text(html + EXCERPT)
        flags = [
            "--headless",
            # Chromium has no sandbox as root, and the page is our own.
            "--no-sandbox",
            "--disable-background-networking",
            "--disable-lcd-text",
            "--hide-scrollbars",
            f"--user-data-dir={folder}/profile",
            f"--window-size={WIDTH},{HEIGHT}",
            f"--screenshot={PICTURE}",
        ]
        subprocess.run([options.chromium, *flags, page.as_uri()], check=True)


if __name__ == "__main__":
    main()
