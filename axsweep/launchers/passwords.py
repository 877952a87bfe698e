"""A stream's password goes to its worker through memory alone. Plans and records hold the masked URL."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import quote

from axsweep.errors import UserError
from axsweep.formatting import shortened
from axsweep.records.outcome import Outcome
from axsweep.records.redact import redactor
from axsweep.records.secret_shapes import MASK, secrets_in
from axsweep.records.spec import RunSpec
from axsweep.records.typed import plain

VARIABLE = "AXSWEEP_STREAM_PASSWORD"
MAX_ERROR_CHARACTERS = 16_000


def reveal(url: str, typed: Mapping[str, str]) -> str:
    """The URL with its secrets: as it was typed to this process, or else from the environment."""
    if "://" not in url or MASK not in url:
        return url
    if url in typed:
        return typed[url]
    supplied = os.environ.get(VARIABLE)
    if supplied is not None and "://" not in supplied and url.count(MASK) == 1:
        return url.replace(MASK, quote(supplied, safe=""))
    masks = redactor()
    exported = {value for value in os.environ.values() if MASK not in value and masks.text(value) == url}
    if supplied and (supplied in exported or supplied.startswith(url.partition(MASK)[0])):
        return supplied
    if len(exported) == 1:
        return exported.pop()
    wanted = "it" if url.count(MASK) == 1 else "the whole URL"
    raise UserError(f"{url}: its password is not stored; export {wanted} as {VARIABLE}")


def scrub(outcome: Outcome, log: str, spec: RunSpec, url: str = "") -> tuple[Outcome, str]:
    """Masks what only the worker's parent knows of: the secrets of the stream's URL, and what the worker inherited."""
    masks, public = redactor(), json.dumps(plain(spec), ensure_ascii=False)
    secrets = secrets_in(url) if url != spec.point.video.path else set()

    def masked(text: str) -> str:
        return masks.inherited_values(masks.output(text, secrets), public)

    error = outcome.error and masked(shortened(outcome.error, MAX_ERROR_CHARACTERS))
    return replace(outcome, error=error, notes=list(map(masked, outcome.notes))), masked(log)
