"""Logs the claim on the card, and every other call."""

import json
import os
from contextlib import contextmanager

_scopes = []


def log(call, **details):
    with open("sdk_calls.jsonl", "a") as calls:
        print(json.dumps({"call": call, "in_scope": bool(_scopes), **details}), file=calls)


@contextmanager
def create(devices=None, num_workers=None):
    if not isinstance(devices, str | None):
        raise TypeError("devices is one selector string")
    log("create", devices=devices, num_workers=num_workers, board=os.environ.get("AXELERA_CONFIGURE_BOARD"))
    _scopes.append(devices)
    try:
        yield
    finally:
        _scopes.pop()
        log("close")
