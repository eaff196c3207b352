"""Name a setting as its caller would: by keyword in Python, and by flag on the command line.

A message names a setting once, in either way. Quoted text, paths and whole commands are never changed.
"""

import ast
import json
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

from tsevaluate.flag_forms import FORMS, Form

_FLAG_OF = {form.keyword: flag for flag, form in FORMS.items()}

_QUOTED = r'"[^"\n]*"'
_AS_WRITTEN = "|".join(
    [
        rf"(?<!\w){_QUOTED}",
        r"(?<!\w)'[^'\n]*'(?!\w)",
        r"`[^`\n]*`",
        r"\btsevaluate (?:compare|score|backtest|batch|inspect|verify|policy|demo) .*?(?=\. [A-Z]|\n|$)",
        r"""^(?!--)(?:(?!\. )[^"\n:,])*?\.[a-z]{2,7}(?=[,:]| (?:has|holds|is|cannot) )""",  # the file at the start
    ]
)
_NOT_IN_A_PATH = r"(?<![\w./\\=-])"
_WORD = r"""(?:[^\s()"]|\([^\s()]*\))+?(?=[.,;:]?(?:\s|$)|\))"""  # up to the punctuation of the sentence around it
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_PAIR = rf'"[^"=\n]+=[^"\n]*"|\w+=(?:{_QUOTED}|{_WORD})'

_FLAG = re.compile(rf"{_AS_WRITTEN}|{_NOT_IN_A_PATH}(?P<flag>--[a-z]+(?:-[a-z]+)*)(?![\w/\\=-]|\.\w)")
_VALUE = re.compile(rf" ({_QUOTED}|{_WORD})")
_OTHER_PAIR = re.compile(r"(, | or )(\w+=NAME)\b")
_LITERAL = rf"{_QUOTED}|{_NUMBER}|True|\[[^\]\n]*\]|\{{[^}}\n]*\}}"
_KEYWORD = re.compile(
    rf"{_AS_WRITTEN}|--[a-z-]+ (?:{_PAIR})|\b[A-Za-z_]\w*\([^()]*\)"  # a flag's own value, or a call in Python
    rf"|{_NOT_IN_A_PATH}(?P<keyword>[a-z][a-z_]*)=(?P<value>{_LITERAL})?(?=[.,;)]*(?:\s|$)|: [a-z]+ [a-z])"
)


def with_keywords(message: str) -> str:
    """The message for a caller in Python.

    >>> print(with_keywords('"--dates" is no column. Add --column actual=NAME, or --absent-actuals zero.'))
    "--dates" is no column. Add columns={"actual": "NAME"}, or absent_actuals="zero".
    """
    pieces, position = [], 0
    while found := _FLAG.search(message, position):
        text, end = found[0], found.end()
        if found["flag"] in FORMS:
            text, end = _keyword_and_value(found["flag"], message, end)
        pieces += [message[position : found.start()], text]
        position = end
    return "".join([*pieces, message[position:]])


def _keyword_and_value(flag: str, message: str, start: int) -> tuple[str, int]:
    """The Python for a flag that ends at `start`, and where in the message its value ends."""
    form = FORMS[flag]
    if form.takes == "switch":
        return f"{form.keyword}=True", start
    if form.takes == "pairs":
        return _keyword_and_pairs(flag, message, start)
    following = _VALUE.match(message, start)
    if not following or not _is_value(following[1], form, message[following.end() :]):
        return f"{form.keyword}=", start
    word = following[1]
    value = word if re.fullmatch(_NUMBER, word) else _python(word.strip('"'))
    return f"{form.keyword}=[{value}]" if form.takes == "list" else f"{form.keyword}={value}", following.end()


def _is_value(word: str, form: Form, rest: str) -> bool:
    """A plain word after a flag goes on with the sentence, unless the flag is known to take it or it ends a clause."""
    if word.startswith("--"):
        return False
    if word in form.words or not re.fullmatch("[a-z]+", word):
        return True
    return not form.words and rest.startswith((".", ")")) and word not in ("instead", "too", "out", "alone", "again")


def _keyword_and_pairs(flag: str, message: str, start: int) -> tuple[str, int]:
    keyword = FORMS[flag].keyword
    found = re.compile(rf" (?:{_PAIR})(?: {flag} (?:{_PAIR}))*").match(message, start)
    if not found:
        return f"{keyword}=", start
    text, end = f"{keyword}={_mapping(re.findall(_PAIR, found[0]))}", found.end()
    while other := _OTHER_PAIR.match(message, end):  # as in: --column series=NAME, origin=NAME or model=NAME
        text, end = f"{text}{other[1]}{keyword}={_mapping([other[2]])}", other.end()
    return text, end


def _mapping(pairs: Iterable[str]) -> str:
    values: dict[str, list[str]] = {}
    for pair in pairs:
        key, _, value = pair.strip('"').partition("=")
        values.setdefault(key, []).append(value.strip('"'))
    return _python({key: own[0] if len(own) == 1 else own for key, own in values.items()})


def _python(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def with_flags(message: str, arguments: Iterable[str] = ()) -> str:
    """The message for a caller on the command line. A bare keyword is taken for a flag that is among `arguments`.

    >>> print(with_flags('lead_time is too long at h=3. Add absent_actuals="zero".', ["--lead-time", "9"]))
    --lead-time is too long at --horizon 3. Add --absent-actuals zero.
    """
    message = _KEYWORD.sub(_flag_and_value, message)
    given = {FORMS[flag].keyword for flag in (argument.partition("=")[0] for argument in arguments) if flag in FORMS}
    for keyword in given:
        # One word, such as "season" or "window", is ordinary English unless the message is about it.
        bare = rf"{_NOT_IN_A_PATH}(?P<keyword>{keyword})(?![\w/\\=-]|\.\w)"
        if "_" not in keyword:
            bare = rf"^(?P<keyword>{keyword})(?:\[\d+\])?(?=: | must | is )"
        message = re.sub(rf"{_AS_WRITTEN}|{bare}", _flag_alone, message)
    return message


def _flag_alone(found: re.Match[str]) -> str:
    return _FLAG_OF.get(found["keyword"], found[0])


def _flag_and_value(found: re.Match[str]) -> str:
    if found["keyword"] not in _FLAG_OF or not found["value"]:
        return _flag_alone(found)
    try:
        value = ast.literal_eval(found["value"])
    except (SyntaxError, ValueError):
        return found[0]
    flag = _FLAG_OF[found["keyword"]]
    return flag if value is True else " ".join(f"{flag} {shlex.quote(word)}" for word in _words(value)) or flag


def _words(value: Any) -> Iterator[str]:
    """What follows the flag, each time that it is given."""
    if isinstance(value, dict):
        yield from (f"{key}={word}" for key, own in value.items() for word in _words(own))
    elif isinstance(value, list):
        yield from (word for own in value for word in _words(own))
    else:
        yield "..." if value is ... else str(value)
