"""A digest that changes whenever a model or its data does, and is the same from one process to the next."""

import dis
import hashlib
import importlib
import os
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from functools import cached_property
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

_INSTALLED = (sysconfig.get_path("stdlib") + os.sep, f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")
_BOOKKEEPING = {"__dict__", "__weakref__", "_abc_impl", "__slotnames__", "__dataclass_fields__", "__annotations__"}
_MODULE_BOOKKEEPING = {"__builtins__", "__loader__", "__spec__", "__cached__", "__warningregistry__"}


def fingerprint(*parts: object) -> str | None:
    """None where something cannot be pickled, and so could change unseen.

    The user's own functions, classes and modules count by their code and by all that it refers to. Installed ones
    count by their name, version and file.
    """
    digest = hashlib.sha256()
    try:
        _Describer(SimpleNamespace(write=digest.update)).dump(parts)
    except Exception:  # pickling runs the objects' own code, which may raise anything
        return None
    return digest.hexdigest()


class _Describer(pickle.Pickler):
    """Writes a pickle that is never loaded, with a description wherever pickle would write only a name."""

    def __init__(self, file: Any) -> None:
        super().__init__(file, protocol=5)
        self._seen: dict[int, tuple[int, object]] = {}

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
        return _description(value)


def _description(value: FunctionType | type | ModuleType) -> list[Any]:
    home = value.__name__ if isinstance(value, ModuleType) else value.__module__
    if isinstance(value, FunctionType):
        own = [value.__code__, value.__defaults__, value.__kwdefaults__, value.__dict__]
        own += [cell.cell_contents for cell in value.__closure__ or ()]
        home = value.__globals__.get("__name__", "")  # `functools.wraps` overwrites `__module__`
        return [*own, _release(home) or list(_references(value.__code__, value.__globals__))]
    if release := _release(home):
        return [getattr(value, "__qualname__", ""), release]
    skipped = _BOOKKEEPING | _MODULE_BOOKKEEPING
    members = [(name, member) for name, member in vars(value).items() if name not in skipped]
    return [value.__name__, getattr(value, "__bases__", ()), members]


def own_files() -> frozenset[tuple[str, float | None]]:
    """The user's modules that are loaded, and when each file last changed."""
    paths = (_path(name) for name in list(sys.modules) if not _is_installed(name))
    return frozenset((path, _changed(path)) for path in paths if path)


def _release(name: str) -> list[Any] | None:
    """What identifies an installed module. None for the user's own."""
    if not _is_installed(name):
        return None
    version = getattr(sys.modules.get(name.partition(".")[0]), "__version__", sys.version)
    return [name, str(version), _changed(_path(name))]


def _is_installed(name: str) -> bool:
    package, path = name.partition(".")[0], _path(name)
    if package in ("tsevaluate", *sys.builtin_module_names):
        return True
    return package != "__main__" and any(part in path for part in _INSTALLED)


def _path(name: str) -> str:
    return getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or ""  # a lazy module would load itself


def _changed(path: str) -> float | None:
    return os.path.getmtime(path) if os.path.exists(path) else None


def _references(code: CodeType, names: dict[str, Any]) -> Iterator[Any]:
    """The globals that some code reads, and the modules that it imports as it runs."""
    for instruction in dis.get_instructions(code):
        name = instruction.argval
        if isinstance(name, CodeType):
            yield from _references(name, names)
        elif instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in names:
            yield names[name]
        elif instruction.opname == "IMPORT_NAME":
            yield from _imported(name, code, names.get("__package__"))


def _imported(name: str, code: CodeType, package: str | None) -> Iterator[ModuleType]:
    """An import may be relative, and what it takes from a package may be modules too."""
    for base in (name, f"{package}.{name}".rstrip(".")) if package else (name,):
        for full in (base, *(f"{base}.{part}" for part in code.co_names if _release(base) is None)):
            try:
                yield importlib.import_module(full)
            except (ImportError, ValueError):
                if full == base:
                    break
