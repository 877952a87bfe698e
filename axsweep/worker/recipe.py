"""Load a recipe file as Python would run it."""

import importlib.util
import os
import sys
from collections.abc import Callable, Mapping
from functools import partial
from importlib.machinery import (
    BYTECODE_SUFFIXES,
    EXTENSION_SUFFIXES,
    SOURCE_SUFFIXES,
    ExtensionFileLoader,
    FileFinder,
    ModuleSpec,
    SourceFileLoader,
    SourcelessFileLoader,
)
from pathlib import Path
from types import CodeType
from typing import Any

import axsweep
from axsweep.errors import UserError
from axsweep.worker.recipe_params import keyword_arguments

MODULE = "axsweep_recipe"
_PATH_VARIABLE = "AXSWEEP_RECIPE"  # tells the processes that a recipe starts where it is


def load_recipe(path: str, params: Mapping[str, Any]) -> Callable[[str | None], Any]:
    """Its `build_pipeline`, given the params. It can import the files beside it, and its `__main__` doesn't run."""
    os.environ[_PATH_VARIABLE] = os.path.abspath(path)
    _import_neighbours_from_source(path)
    spec = _spec(path)
    module = sys.modules[MODULE] = importlib.util.module_from_spec(spec)
    _FromSource(MODULE, path).exec_module(module)
    build_pipeline: Callable[..., Any] | None = getattr(module, "build_pipeline", None)
    if not callable(build_pipeline):
        raise UserError(f"{path}: a recipe must define build_pipeline(model_path)")
    return partial(build_pipeline, **keyword_arguments(build_pipeline, params))


def offer_parents_recipe() -> None:
    """Let a spawned process import the recipe, as it must to unpickle one of the recipe's functions."""
    if path := os.environ.get(_PATH_VARIABLE):
        _import_neighbours_from_source(path)
        sys.meta_path.append(_RecipeFinder(path))


def is_installed(path: Path) -> bool:
    """Whether it belongs to Python, axsweep or an installed package, whose version stands for its files."""
    homes = (Path(module.__file__ or "").parent for module in (os, axsweep))
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or any(map(path.is_relative_to, homes))


class _FromSource(SourceFileLoader):
    """Never uses a cached .pyc, which misses an edit of equal length within one second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _RecipeFinder:
    def __init__(self, path: str) -> None:
        self._path = path

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        return _spec(self._path) if name == MODULE else None


def _spec(path: str) -> ModuleSpec:
    spec = ModuleSpec(MODULE, _FromSource(MODULE, path), origin=path)
    spec.has_location = True  # which gives the module its `__file__`
    return spec


def _import_neighbours_from_source(recipe: str) -> None:
    folder = Path(os.path.realpath(recipe)).parent

    def finder(entry: str) -> FileFinder:
        path = Path(entry)
        if not (path.is_relative_to(folder) and path.is_dir()) or is_installed(path):
            raise ImportError  # the next hook takes it
        loaders = (ExtensionFileLoader, EXTENSION_SUFFIXES), (_FromSource, SOURCE_SUFFIXES)
        return FileFinder(entry, *loaders, (SourcelessFileLoader, BYTECODE_SUFFIXES))

    sys.path_hooks.insert(0, finder)
    sys.path_importer_cache.pop(str(folder), None)
    sys.path.insert(0, str(folder))
