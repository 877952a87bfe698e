"""Keep a revision's run from importing the working tree's modules, as PYTHONPATH or `pip install -e` would have it."""

import importlib.util
import json
import os
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from axsweep.records.checkout import CHECKOUT_VARIABLE, Checkout
from axsweep.worker.recipe import is_installed


def import_from_checkout() -> None:
    """Does nothing unless this process's run has a checkout."""
    if not (described := os.environ.get(CHECKOUT_VARIABLE)):
        return
    checkout = Checkout(**json.loads(described))
    sys.path[:] = [entry if is_installed(Path(entry)) else checkout.place_of(entry) for entry in sys.path]
    if search_path := os.environ.get("PYTHONPATH"):  # for the programs that a recipe starts
        os.environ["PYTHONPATH"] = os.pathsep.join(map(checkout.place_of, search_path.split(os.pathsep)))
    sys.meta_path.insert(0, _CheckoutFinder(checkout))


class _CheckoutFinder:
    """Asks the other finders. If they find a file of the working tree, the checkout's file takes its place."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if not (spec and spec.has_location and spec.origin) or is_installed(Path(spec.origin)):
            return spec
        found = os.path.realpath(spec.origin)
        if os.path.realpath(wanted := self._checkout.place_of(found)) == found:
            return spec
        if not os.path.isfile(wanted):
            raise ModuleNotFoundError(f"No module named {name!r} at commit {self._checkout.commit[:12]}", name=name)
        return importlib.util.spec_from_file_location(name, wanted)
