"""A digest that changes whenever a model or its data does, and is the same from one process to the next."""

import hashlib
import importlib.util
import os
import pickle
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from tsevaluate.backtesting.own_code import is_installed, loaded_from

_BOOKKEEPING = {"__dict__", "__weakref__", "_abc_impl", "__slotnames__", "__dataclass_fields__", "__annotations__"}
_MODULE_BOOKKEEPING = {"__builtins__", "__loader__", "__spec__", "__cached__", "__warningregistry__"}


def fingerprint(*parts: object) -> str | None:
    """A digest of `parts`, or None if one cannot be pickled, and so could change unseen.

    The user's own functions, classes and modules count by their code, by every global that it names, and by the text
    of every module that it could import. Installed ones count by their name, version and file. Counting too much only
    repeats some work, so no attempt is made to tell how a name is used.
    """
    digest = hashlib.sha256()
    describer = _Describer(SimpleNamespace(write=digest.update))
    try:
        describer.dump(parts)
        digest.update(repr(_module_versions(describer.names)).encode())
    except Exception:  # pickling runs the objects' own code, which may raise anything
        return None
    return digest.hexdigest()


class _Describer(pickle.Pickler):
    """Writes a pickle that is never loaded, with a description wherever pickle would write only a name."""

    def __init__(self, file: Any) -> None:
        super().__init__(file, protocol=5)
        self._seen: dict[int, tuple[int, object]] = {}
        self.names: set[str] = set()  # all that the user's own code mentions

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, str):  # pickle would record which equal strings are one object, and that varies
            return value.encode(errors="surrogatepass")
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, cached_property):
            return [value.func]
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        if not isinstance(value, FunctionType | type | ModuleType):
            return [value.__wrapped__] if hasattr(type(value), "cache_info") else None
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        return self._function(value) if isinstance(value, FunctionType) else _class_or_module(value)

    def _function(self, function: FunctionType) -> list[Any]:
        own = [function.__code__, function.__defaults__, function.__kwdefaults__, function.__dict__]
        own += [cell.cell_contents for cell in function.__closure__ or ()]
        home = function.__globals__.get("__name__", "")  # `functools.wraps` overwrites `__module__`
        if release := _release(home):
            return [*own, release]
        names, package = _names_in(function.__code__), function.__globals__.get("__package__") or ""
        self.names |= {home, package, *names}
        # A module that the function imports as it runs may be loaded already, and differ from its file.
        modules = [name for name in [*names, *(f"{package}.{name}" for name in names)] if _is_own_module(name)]
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        return [*own, used, [sys.modules[name] for name in modules]]


def _class_or_module(value: type | ModuleType) -> list[Any]:
    if release := _release(value.__name__ if isinstance(value, ModuleType) else value.__module__):
        return [getattr(value, "__qualname__", ""), release]
    skipped = _BOOKKEEPING | _MODULE_BOOKKEEPING
    members = [(name, member) for name, member in vars(value).items() if name not in skipped]
    return [value.__name__, getattr(value, "__bases__", ()), members]


def _release(name: str) -> list[Any] | None:
    """What identifies an installed module. None for the user's own."""
    if not is_installed(name, path := loaded_from(name)):
        return None
    version = getattr(sys.modules.get(name.partition(".")[0]), "__version__", sys.version)
    return [name, str(version), _changed(path)]


def _is_own_module(name: str) -> bool:
    return name != "__main__" and bool(path := loaded_from(name)) and not is_installed(name, path)


def _changed(path: str) -> float | None:
    return os.path.getmtime(path) if os.path.exists(path) else None


def _names_in(code: CodeType) -> list[str]:
    """Its globals, attributes and imports, and any text that could be one of them."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names.update(_names_in(constant))
        elif isinstance(constant, str) and constant.replace(".", "_").isidentifier():
            names.add(constant)
    return sorted(names)


def _module_versions(names: Iterable[str]) -> list[tuple[str, object]]:
    """Each name that is a package or module: a digest of its files if it is the user's, and else when it was installed.

    The names in the user's files are followed in turn. Nothing is imported.
    """
    waiting, seen, found = set(names), {"", "__main__"}, dict[str, object]()
    while waiting:
        if (name := waiting.pop().partition(".")[0]) in seen:
            continue
        seen.add(name)
        spec = getattr(sys.modules[name], "__spec__", None) if name in sys.modules else importlib.util.find_spec(name)
        if spec is None:
            continue
        folders = list(spec.submodule_search_locations or ())
        if is_installed(name, origin := spec.origin or "".join(folders[:1])):
            found[name] = _changed(origin)
            continue
        files = [file for folder in folders for file in sorted(Path(folder).rglob("*.py"))] or [Path(origin)]
        texts = [file.read_bytes() for file in files if file.is_file()]
        found[name] = [hashlib.sha256(text).hexdigest() for text in texts]
        for text in texts:
            with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):  # it need not be in use
                waiting.update(_names_in(compile(text, name, "exec")))
    return sorted((name, version) for name, version in found.items() if version)
