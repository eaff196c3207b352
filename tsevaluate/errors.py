"""The error that bad input raises, and the wording that such errors share."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The input cannot be used. The message says where, what, and what to do.

    Parameters
    ----------
    message : str
        It may name a setting by its flag. The error's text then names the keyword.

    Attributes
    ----------
    as_written : str
        The message as it was given, from which the command line makes its own.

    Examples
    --------
    >>> print(InputError("sales.csv has no rows for some weeks. If nothing sold, add --absent-actuals zero."))
    sales.csv has no rows for some weeks. If nothing sold, add absent_actuals="zero".
    """

    def __init__(self, message: str = "") -> None:
        super().__init__(_for_python(message))
        self.as_written = str(message)


class LeftOutWarning(UserWarning):
    """A score was worked out on fewer rows than were given. The message says which, and why.

    Parameters
    ----------
    message : str
        It may name a setting by its flag. The warning's text then names the keyword.

    Examples
    --------
    To make it an error:

    >>> import warnings, tsevaluate as tse
    >>> with warnings.catch_warnings(action="error", category=tse.LeftOutWarning):
    ...     tse.score(tse.simulated_demand()[0], "mae").columns
    ['model', 'mae']
    """

    def __init__(self, message: str = "") -> None:
        super().__init__(_for_python(message))


def _for_python(message: object) -> str:
    from tsevaluate.spelling import with_keywords  # its patterns take a few milliseconds to compile

    return with_keywords(str(message))


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote names for a message, and cut a long list short.

    >>> listing(["a", "b", "c"], most=2)
    '"a", "b" and 1 more'
    """
    quoted = [f'"{name}"' for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does.

    >>> print(unknown("metric", "rsme", ["mae", "rmse"]))
    There is no metric "rsme". Did you mean "rmse"? Choose from "mae", "rmse".
    """
    spellings = {str(option).casefold(): option for option in known}
    nearest = difflib.get_close_matches(str(name).casefold(), spellings, n=1, cutoff=0.5)
    hint = f' Did you mean "{spellings[nearest[0]]}"?' if nearest else ""
    choices = f" Choose from {listing(spellings.values(), 40)}." if spellings else ""
    return InputError(f'There is no {kind} "{name}".{hint}{choices}')
