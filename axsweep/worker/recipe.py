"""Load a recipe file as Python would run it."""

import importlib.machinery
import os
import sys
import types
from collections.abc import Callable
from typing import Any

from axsweep.errors import UserError

_MODULE = "axsweep_recipe"


def load_recipe(path: str) -> Callable[[str | None], Any]:
    """The recipe's `build_pipeline`. It can import the files beside it, and its `__main__` block does not run."""
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
    module.__file__ = path
    # From the source, never a cached .pyc, which misses an edit of equal length within one second.
    loader = importlib.machinery.SourceFileLoader(_MODULE, path)
    exec(loader.source_to_code(loader.get_data(path), path), module.__dict__)
    build_pipeline: Callable[[str | None], Any] | None = getattr(module, "build_pipeline", None)
    if not callable(build_pipeline):
        raise UserError(f"{path}: a recipe must define build_pipeline(model_path)")
    return build_pipeline
