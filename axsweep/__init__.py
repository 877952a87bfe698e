"""Sweep, store and gate video inference benchmarks. Each command is a function here, loaded when first used."""

import importlib
import os
from typing import TYPE_CHECKING

__version__ = "0.2.0"

# ONNX Runtime reads this when it is imported, which a recipe may do before any engine of ours does.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# No name here may be a subpackage's: importing `axsweep.report` would replace a function called `report`.
_MODULES = {
    **dict.fromkeys(("run", "resume", "rerun"), "api.measure"),
    **dict.fromkeys(("plan", "show_config"), "api.planning"),
    **{name: f"api.{name}" for name in ("show", "sql", "history", "compare", "best", "check", "doctor", "tune")},
    **dict.fromkeys(("accept", "exclude", "retire", "link", "undo", "marks"), "api.marks"),
    **dict.fromkeys(("export", "import_"), "api.transfer"),
    **dict.fromkeys(("ab", "bisect"), "api.ab"),
    "preview": "api.preview",
    "capacity": "api.capacity",
    "write_report": "api.page",
    "Table": "api.table",
    **dict.fromkeys(("Exit", "UserError"), "errors"),
}

if TYPE_CHECKING:
    from axsweep.api.ab import ab as ab
    from axsweep.api.ab import bisect as bisect
    from axsweep.api.best import best as best
    from axsweep.api.capacity import capacity as capacity
    from axsweep.api.check import check as check
    from axsweep.api.compare import compare as compare
    from axsweep.api.doctor import doctor as doctor
    from axsweep.api.history import history as history
    from axsweep.api.marks import accept as accept
    from axsweep.api.marks import exclude as exclude
    from axsweep.api.marks import link as link
    from axsweep.api.marks import marks as marks
    from axsweep.api.marks import retire as retire
    from axsweep.api.marks import undo as undo
    from axsweep.api.measure import rerun as rerun
    from axsweep.api.measure import resume as resume
    from axsweep.api.measure import run as run
    from axsweep.api.page import write_report as write_report
    from axsweep.api.planning import plan as plan
    from axsweep.api.planning import show_config as show_config
    from axsweep.api.preview import preview as preview
    from axsweep.api.show import show as show
    from axsweep.api.sql import sql as sql
    from axsweep.api.table import Table as Table
    from axsweep.api.transfer import export as export
    from axsweep.api.transfer import import_ as import_
    from axsweep.api.tune import tune as tune
    from axsweep.errors import Exit as Exit
    from axsweep.errors import UserError as UserError
else:
    __all__ = list(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'axsweep' has no attribute {name!r}")
        return getattr(importlib.import_module(f"axsweep.{_MODULES[name]}"), name)

    def __dir__():
        return sorted({*globals(), *_MODULES})
