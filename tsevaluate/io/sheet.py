"""The former name of `role_table`, until its last importers have followed."""

from tsevaluate.io.role_table import LEFT_EMPTY
from tsevaluate.io.role_table import RoleTable as Sheet

__all__ = ["LEFT_EMPTY", "Sheet"]
