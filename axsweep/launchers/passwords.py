"""A stream's password goes to its worker through memory alone. Plans and records hold the masked URL."""

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from axsweep.errors import UserError
from axsweep.records.redact import MASK, PASSWORD, redact

VARIABLE = "AXSWEEP_STREAM_PASSWORD"


def reveal(url: str, typed: Mapping[str, str]) -> str:
    """The URL with its password: as it was typed to this process, or else from the environment."""
    if "://" not in url or MASK not in url:
        return url
    if url in typed:
        return typed[url]
    if VARIABLE not in os.environ:
        raise UserError(f"{url}: its password is not stored; export it as {VARIABLE}")
    return url.replace(MASK, quote(os.environ[VARIABLE], safe=""))


def scrub(data: Any, url: str) -> Any:
    """JSON data with no URL's password in its text, nor this URL's where it stands alone."""
    if isinstance(data, dict):
        return {key: scrub(value, url) for key, value in data.items()}
    if isinstance(data, list):
        return [scrub(item, url) for item in data]
    if not isinstance(data, str):
        return data
    for match in PASSWORD.finditer(url):
        for spelling in (match[2] or match[4], unquote(match[2] or match[4])):
            data = re.sub(rf"(?<![\w.]){re.escape(spelling)}(?!\.?\w)", MASK, data)
    return redact(data)
