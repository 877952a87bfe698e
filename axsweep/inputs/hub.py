"""Model files from the Hugging Face hub: `hf://owner/repo/file`, or `hf://owner/repo@revision/file`."""

import os
import re
from pathlib import Path

from axsweep.errors import UserError

_URL = re.compile(r"hf://(?P<repo>[^/@]+/[^/@]+)(?:@(?P<revision>[^/]+))?/(?P<file>.+)")


def download(url: str) -> tuple[str, str]:
    """The file's place in the hub's cache, and the commit that it came from. Its side files come along."""
    if not (parts := _URL.fullmatch(url)):
        raise UserError(f"{url}: expected hf://owner/repo/file, such as hf://owner/repo/onnx/model.onnx")
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        raise UserError(f'{url}: hub files need an extra; install axsweep with "[hub]"') from None
    name = re.sub(r"[*?\[]", r"[\g<0>]", parts["file"])
    # Exporters keep large weights in model.onnx_data or model.onnx.data, and OpenVINO in model.bin.
    wanted = [name, f"{name}[._]data*", *([name.removesuffix(".xml") + ".bin"] if name.endswith(".xml") else [])]
    try:
        folder = Path(snapshot_download(parts["repo"], revision=parts["revision"], allow_patterns=wanted))
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        raise UserError(f"{url}: cannot download it: {' '.join(str(error).split())[:300]}") from None
    if not (folder / parts["file"]).is_file():
        raise UserError(f"{url}: {parts['repo']} has no file {parts['file']}")
    return str(folder / parts["file"]), folder.name
