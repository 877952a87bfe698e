"""How text and data get into the page."""

import base64
import json
import zlib
from typing import Any

from markupsafe import Markup

from axsweep.records.secret_shapes import mask_shapes
from axsweep.report.table import printable


def sendable(text: str) -> str:
    """With no password and no control character. Escaping is left to the template and the script."""
    return printable(mask_shapes(text))


def packed(data: Any) -> Markup:
    """Deflated JSON in base 64, which the script unpacks only when it is looked at."""
    spelt = json.dumps(data, separators=(",", ":"), allow_nan=False, check_circular=False)
    return Markup(base64.b64encode(zlib.compress(spelt.encode(), 4)).decode())
