"""Models named as `module:function` or `path/to/file.py:function`.

Two checkouts of a project have modules of the same names. So each model's own modules are in `sys.modules` only while
that model loads or runs.
"""

import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from tsevaluate.backtesting.own_code import is_installed, loaded_from
from tsevaluate.errors import InputError


@dataclass(eq=False)
class ModelFile:
    folder: str  # where its imports are looked for first
    module: str
    path: str | None = None  # None where it was named as a module
    digest: str | None = None
    _modules: dict[str, ModuleType] = field(default_factory=dict)
    _import_path: list[str] = field(default_factory=list)

    @classmethod
    def named(cls, text: str) -> "ModelFile":
        if not text.endswith(".py"):
            return cls(os.getcwd(), text)
        path = Path(os.path.abspath(text))
        taken = path.stem in sys.modules or path.stem in sys.stdlib_module_names or not path.stem.isidentifier()
        return cls(str(path.parent), "_model_file" if taken else path.stem, str(path), _digest(str(path)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _cached_model_file, (self.folder, self.module, self.path, self.digest)

    @contextmanager
    def imported(self) -> Iterator[None]:
        if self.path and (name := Path(self.path).stem) in sys.stdlib_module_names:
            with suppress(ImportError):
                importlib.import_module(name)  # before the file's folder hides it
        others, import_path = dict(sys.modules), list(sys.path)
        sys.path[:] = self._import_path or [self.folder, *import_path]
        sys.modules.update(self._modules)
        try:
            if self.path and self.module not in self._modules:
                self._execute(self.path)
            yield
        finally:
            new = [name for name, module in list(sys.modules.items()) if module is not others.get(name)]
            own = [name for name in new if (self.path and name == self.module) or _is_own_source(name)]
            self._modules = {name: sys.modules.pop(name) for name in own}
            sys.modules.update({name: others[name] for name in own if name in others})
            self._import_path, sys.path[:] = list(sys.path), import_path

    def _execute(self, path: str) -> None:
        if not os.path.exists(path) and (installed := importlib.util.find_spec(Path(path).stem)):
            path = installed.origin or path  # another machine may keep it elsewhere
        spec = importlib.util.spec_from_file_location(self.module, path)
        if not (spec and spec.loader and os.path.isfile(path) and _digest(path) == self.digest):
            raise InputError(
                f"A worker cannot load a model: {self.path} is missing there, or has changed. "
                "Put the same file where each worker runs."
            )
        sys.modules[self.module] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


@cache
def _cached_model_file(folder: str, module: str, path: str | None, digest: str | None) -> ModelFile:
    """So that a worker imports a model once, however many pieces it runs."""
    return ModelFile(folder, module, path, digest)


def _digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _is_own_source(name: str) -> bool:
    """Whether a module is the user's own Python source. Compiled modules cannot be loaded twice, so they stay."""
    path = loaded_from(name)
    return not is_installed(name, path) and (path.endswith(".py") or os.path.isdir(path))


@dataclass(frozen=True)
class FromFile:
    model: Any
    file: ModelFile


def load_model(text: str, files: dict[str, ModelFile]) -> FromFile:
    """A class is called, to make the model. `files` gathers those that were loaded, so that each loads once."""
    source, _, name = text.rpartition(":")
    try:
        file = files.setdefault(source, ModelFile.named(source))
        with file.imported():
            model: Any = reduce(getattr, name.split("."), importlib.import_module(file.module))
            return FromFile(model() if isinstance(model, type) else model, file)
    except (Exception, SystemExit) as error:
        raise InputError(
            f'The model "{text}" could not be loaded: {type(error).__name__}: {error}. Write it as '
            "path/to/file.py:function, or as module:function for a module in this folder or an installed one."
        ) from error
