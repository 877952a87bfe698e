"""Find what a recipe has used besides its own file: local modules, other models, and packages."""

import ast
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from axsweep.errors import UserError
from axsweep.file_hash import file_sha256
from axsweep.records.model import Model
from axsweep.records.recipe_inputs import USES, WRITTEN, recipe_folder
from axsweep.records.typed import flatten
from axsweep.worker.recipe import MODULE, is_installed

MOST_FILES = 500
_MODEL_SUFFIXES = (".onnx", ".ort", ".xml", ".tflite", ".pt", ".pth", ".safetensors", ".engine", ".plan", ".pb", ".axm")


class RecipeInputs:
    """Make it just before the recipe is loaded."""

    def __init__(self, model: Model) -> None:
        assert model.recipe
        self._folder, self._model = Path(recipe_folder(model.recipe)), model.path
        values = flatten(model.params).values()
        self._given = [Path(value) for value in values if isinstance(value, str) and os.path.isfile(value)]
        self._began_s, self._not_local = time.time(), {*sys.modules, MODULE, "__mp_main__"}

    def provenance(self, loaded: Iterable[Path] = ()) -> dict[str, str]:
        """`loaded` are the models that `op.load` opened. Those of other libraries are found by their names."""
        recipe, local = sys.modules[MODULE], self._local_modules()
        sources = {module: list(_syntax(module)) for module in (recipe, *local)}
        named = (path for module, nodes in sources.items() for path in _models_named(module, nodes))
        models = _with_side_files([*loaded, *named, *self._given]) - _with_side_files(
            [Path(self._model)] if self._model else []
        )
        files = [*sorted(models), *(_file_of(module) for module in local)][:MOST_FILES]
        hashes = {USES + os.path.relpath(path, self._folder): self._hash(path) for path in files if path.is_file()}
        return hashes | _versions({name for nodes in sources.values() for node in nodes for name in _imported(node)})

    def _local_modules(self) -> list[ModuleType]:
        """In the order that they were imported."""
        new = (module for name, module in list(sys.modules.items()) if name not in self._not_local)
        return [module for module in new if _file_of(module).name and not is_installed(_file_of(module))][:MOST_FILES]

    def _hash(self, path: Path) -> str:
        return WRITTEN if self._began_s <= path.stat().st_mtime <= time.time() else file_sha256(path)


def _file_of(module: object) -> Path:
    """Read from its namespace, since a lazy module imports things when it is asked for an attribute."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(os.path.abspath(file) if isinstance(file, str) and os.path.isfile(file) else "")


def _syntax(module: ModuleType) -> Iterator[ast.AST]:
    with suppress(OSError, SyntaxError, ValueError):  # an extension module, or a file that has since been edited
        yield from ast.walk(ast.parse(Path(module.__file__ or "").read_bytes()))


def _models_named(module: ModuleType, nodes: Iterable[ast.AST]) -> Iterator[Path]:
    """The model files that its text or its variables name, from its own folder or from the working one."""
    names = [*(node.value for node in nodes if isinstance(node, ast.Constant)), *vars(module).values()]
    for name in names:
        if isinstance(name, str | Path) and str(name).endswith(_MODEL_SUFFIXES):
            places = (os.path.join(folder, name) for folder in (os.path.dirname(module.__file__ or ""), ""))
            yield from map(Path, filter(os.path.isfile, places))


def _with_side_files(models: Iterable[Path]) -> set[Path]:
    from axsweep.runtime.engines.model_file import model_files

    files = set(models)
    for model in list(files):
        with suppress(UserError):  # no engine of ours could load it, so its own file is all that is known
            files.update(model_files(model))
    return {Path(os.path.realpath(file.parent), file.name) for file in files}


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name.partition(".")[0] for alias in node.names]
    return (
        [node.module.partition(".")[0]] if isinstance(node, ast.ImportFrom) and node.module and not node.level else []
    )


def _versions(names: set[str]) -> dict[str, str]:
    packages = sorted(name for name in names - sys.stdlib_module_names if name in sys.modules)
    return {f"version.{name}": version for name in packages if (version := _version(name))}


def _version(name: str) -> str | None:
    """From the package itself if it says, since searching the installed distributions is slow."""
    module = sys.modules[name]
    if isinstance(version := vars(module).get("__version__"), str):
        return version
    if _file_of(module).name and not is_installed(_file_of(module)):
        return None
    from importlib import metadata

    with suppress(metadata.PackageNotFoundError):
        return metadata.version(name)
    return ", ".join(map(metadata.version, sorted(set(metadata.packages_distributions().get(name, ())))))
