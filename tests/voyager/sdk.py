"""Install the stand-in SDK into virtual environments that have no axsweep, and write recipes like the vendor's."""

import json
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

RECIPE = """\
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from axelera.runtime import op
from shared import preprocess
{extra}

def build_pipeline(axm_path):
    return op.seq(preprocess, op.load(str(axm_path)))


if __name__ == "__main__":
    raise SystemExit("the recipe's own command line ran")
"""


@cache
def oldest_python():
    """The SDK supports Python 3.10, which axsweep itself does not."""
    found = shutil.which("python3.10")
    works = found and subprocess.run([found, "-c", ""], capture_output=True).returncode == 0
    return found if works else sys.executable


def install(folder, version, *, host_ms=54.19, in_zoo=False, distribution="axelera-runtime"):
    """Returns the environment's interpreter."""
    subprocess.run([oldest_python(), "-m", "venv", "--without-pip", folder], check=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    shutil.copytree(Path(__file__).parent / "stand_in/axelera", packages / "axelera")
    # Where the package's metadata gives the release, the module's own number is another component's.
    release = f"VERSION = {'0.1.8' if distribution else version!r}\nHOST_MS = {host_ms}\nBENCH_IN_ZOO = {in_zoo}\n"
    (packages / "axelera/runtime/release.py").write_text(release)
    if in_zoo:
        (packages / "axelera/zoo").mkdir()
        (packages / "axelera/zoo/bench.py").write_text("from axelera.runtime._bench import *\n")
    if distribution:
        info = packages / f"{distribution.replace('-', '_')}-{version}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {distribution}\nVersion: {version}\n")
    return folder / "bin/python"


def write_recipe(extra=""):
    """Writes recipes/net/recipe.py, the package `shared` that it imports, and net.axm."""
    for folder in ("recipes/net", "recipes/shared"):
        Path(folder).mkdir(parents=True, exist_ok=True)
    Path("recipes/shared/__init__.py").write_text("preprocess = object()\n")
    Path("recipes/net/recipe.py").write_text(RECIPE.format(extra=extra))
    Path("net.axm").write_bytes(b"compiled")


def calls():
    log = Path("sdk_calls.jsonl")
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
