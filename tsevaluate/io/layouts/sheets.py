"""The former name of `steps`."""

from tsevaluate.io.layouts.steps import refuse_empty
from tsevaluate.io.layouts.steps import to_role_tables as to_sheets

__all__ = ["refuse_empty", "to_sheets"]
