"""Time `axsweep report` on a history as a whole command, then time the page's opening in headless Chromium.

python -m benchmarks.make_history big.db --series 300 --nights 365
python -m benchmarks.report_page big.db
"""

import argparse
import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

# The browser itself asks the network for nothing either.
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def write_s(db: str, path: Path) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "axsweep", "report", "--db", db, "-o", path], check=True, capture_output=True)
    return time.perf_counter() - start


def browse_s(path: Path, rounds: int) -> Iterator[tuple[float, float]]:
    """In a new browser each round: until the first series is drawn and painted, and then from a click to another."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        for _ in range(rounds):
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS)
            page = browser.new_page(viewport={"width": 1280, "height": 1200})
            start = time.perf_counter()
            page.goto(path.as_uri())
            page.wait_for_selector("#timeline[data-drawn]")
            page.evaluate(_PAINTED)
            opened = time.perf_counter()
            other = page.locator("#entries button").last.evaluate("(entry) => (entry.click(), entry.value)")
            page.wait_for_selector(f"#timeline[data-drawn='{other}']")
            page.evaluate(_PAINTED)
            yield opened - start, time.perf_counter() - opened
            browser.close()


def _spread(seconds: list[float]) -> str:
    return f"{statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"


def main(db: str, rounds: int) -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "report.html"
        print("write       ", _spread([write_s(db, path) for _ in range(rounds)]))
        print("peak memory ", f"{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6:.0f} MB")
        print("size        ", f"{path.stat().st_size / 1e6:.1f} MB")
        opening, switching = zip(*browse_s(path, rounds), strict=True)
        print("open        ", _spread(list(opening)))
        print("next series ", _spread(list(switching)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("db", help="a path or a PostgreSQL URL")
    parser.add_argument("--rounds", type=int, default=3)
    main(**vars(parser.parse_args()))
