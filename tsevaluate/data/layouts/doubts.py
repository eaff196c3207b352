"""Check the roles that names gave against the values, once the series are known. Where two readings fit, ask."""

from tsevaluate.data.layouts.draft import Draft


def settle_doubts(drafts: list[Draft]) -> None:
    """The checks follow."""
