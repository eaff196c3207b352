"""Tell the user's own modules from installed ones."""

import os
import sys
import sysconfig

_INSTALLED = (sysconfig.get_path("stdlib") + os.sep, f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")


def is_installed(name: str, path: str) -> bool:
    package = name.partition(".")[0]
    if package in ("tsevaluate", *sys.builtin_module_names) or path == "frozen":
        return True
    return package != "__main__" and any(part in path for part in _INSTALLED)


def loaded_from(name: str) -> str:
    """A loaded module's file, or its folder if it is a package with no file."""
    attributes = getattr(sys.modules.get(name), "__dict__", {})  # a lazy module would load itself
    return attributes.get("__file__") or next(iter(attributes.get("__path__", ())), "")
