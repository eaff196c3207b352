"""Tell the models that nobody named from features, ids, error measures, plans and copies of the actuals."""

import re
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np

from tsevaluate.errors import InputError
from tsevaluate.io.layouts import names
from tsevaluate.io.layouts.assignment import RoleAssignment
from tsevaluate.io.layouts.columns import likeness
from tsevaluate.io.layouts.columns.excerpt import Excerpt, excerpt_of, is_fixed_within
from tsevaluate.io.layouts.columns.likeness import FEWEST_ROWS, correlation, is_closer, is_off_level, share_equal
from tsevaluate.io.layouts.roles import ORIGIN_ROLES, flag

_OFF_LEVEL = 2  # times the actuals' size, or that part of it, for a column that does not move with them
_OTHER_UNITS = 1.5  # the same, for a multiple of a forecast
_UNRELATED = 0.3  # a correlation with the actuals
_TOO_CLOSE = 0.1  # of the best plain model's error, and of the actuals' change from row to row
_MOST_REFERENCES = 4  # forecasts whose errors a column might measure
_ROWS_TO_SHOW_NOISE = 50
_EITHER_SIGN = 0.2  # of the actuals, as with returns
_LONGEST_FLAT_FORECAST = 60  # rows of a series
_FEWEST_ORIGINS = 3  # one origin's forecast is often flat
_NEARLY_ALL_ROWS = 0.9  # of those that a forecast fills; a column with fewer has gaps


class Doubt(Enum):
    """Why a column may be no forecast."""

    ERROR_MEASURE = "measures the error of another column"
    COPY = "equals the actuals, or is made from them"
    SHIFTED = "repeats the actuals of another period"
    CONVERTED = "is another column in other units"
    OPPOSITE = "is the opposite of the outcome"
    UNPAIRED = "is not named after what the actuals measure, as the forecast is"
    TARGET = "is named as a plan or a target"
    BLANK = "is nearly all blank"
    FAR = "is far from the actuals"
    ATTRIBUTE = "never changes within a series"
    UNRELATED = "does not move with the actuals"
    NAME = "is not named as a forecast is"


@dataclass(frozen=True)
class _Screen:
    """The tests of which columns are forecasts, on an excerpt of tables that share their model columns."""

    pieces: list[RoleAssignment]
    excerpt: Excerpt
    models: list[str]

    @cached_property
    def known(self) -> list[str]:
        """The columns that the user named."""
        return [column for column in self.models if self.pieces[0].is_named(column)]

    @cached_property
    def plain(self) -> list[str]:
        """The columns that the user named, or whose own names say that they are forecasts."""
        stems = {re.sub(r"\d+", "", names.plain(name)) for name in self.pieces[0].known}
        siblings = {column for column in self.models if re.sub(r"\d+", "", names.plain(column)) in stems}
        return [c for c in self.models if c in self.known or c in siblings or names.says_forecast(c)]

    @cached_property
    def has_actuals(self) -> bool:
        return int(np.isfinite(self.excerpt.actual).sum()) >= likeness.FEWEST_FOR_A_FORMULA

    @cached_property
    def actual(self) -> np.ndarray:
        """With no actuals at hand, a plain forecast shows their level and their movements."""
        stand_in = self.known or self.plain
        return self.excerpt.actual if self.has_actuals or not stand_in else self.excerpt.values[stand_in[0]]

    @cached_property
    def references(self) -> list[str]:
        """The likeliest forecasts: those that are named, then plain, then closest to the actuals."""
        errors = {column: likeness.mean_error(self.excerpt.values[column], self.actual) for column in self.models}
        ranked = sorted(self.models, key=lambda c: (c not in self.known, c not in self.plain, errors[c]))
        return ranked[:_MOST_REFERENCES]

    def doubt(self, column: str) -> Doubt | None:
        """The first reason found for which this column may be no forecast."""
        values, plain = self.excerpt.values[column], column in self.plain
        if column in self.known:
            return None
        if self.has_actuals and self._measures_error(column):
            return Doubt.ERROR_MEASURE
        if self.has_actuals and self._is_copy(column):
            return Doubt.COPY
        if self.has_actuals and not plain and likeness.is_opposite(values, self.actual):
            return Doubt.OPPOSITE
        if plain or self._holds_signals:
            return None
        if is_off_level(values, self.actual, likeness.FAR):
            return Doubt.FAR
        if self._is_converted(column):
            return Doubt.CONVERTED
        if names.says_target(column) or (self.pieces[0].known and names.says_plan(column)):
            return Doubt.TARGET
        if np.isfinite(values).sum() < min(FEWEST_ROWS, len(values) / 20):
            return Doubt.BLANK
        if self.has_actuals and likeness.is_shifted_actual(values, self.excerpt):
            return Doubt.SHIFTED
        if self._has_several_origins and is_fixed_within(self.excerpt.series, values):
            return Doubt.ATTRIBUTE
        if self._is_feature(column):
            return Doubt.UNRELATED
        return Doubt.UNPAIRED if self._is_other_variable(column) else None

    def beats(self, column: str, rivals: list[str]) -> bool:
        """Whether it is closer to the actuals than each of the rivals."""
        values = self.excerpt.values
        closer = (is_closer(values[column], values[rival], self.actual) for rival in rivals)
        return self.has_actuals and bool(rivals) and all(closer)

    def is_noise(self, column: str) -> bool:
        """Whether nothing speaks for it as a forecast, where the named ones do move with the actuals."""
        if column in self.plain or self._holds_signals or len(self.actual) < _ROWS_TO_SHOW_NOISE:
            return False
        own, *named = (correlation(self.excerpt.values[name], self.actual) for name in [column, *self.known])
        return own < _UNRELATED / 2 and any(other > _UNRELATED for other in named)

    def tracks_the_actuals(self, column: str) -> bool:
        values = self.excerpt.values[column]
        return (
            len(likeness.filled(values, self.actual)[0]) >= FEWEST_ROWS
            and correlation(values, self.actual) > likeness.RELATED
        )

    @cached_property
    def only_describe_series(self) -> bool:
        """Whether no column is named as a forecast or ever changes within a series, as with a department's number."""
        fixed = (is_fixed_within(self.excerpt.series, self.excerpt.values[column]) for column in self.models)
        return not self.plain and self._has_several_origins and all(fixed)

    @cached_property
    def _holds_signals(self) -> bool:
        """Trading signals and scores for events need not be on the actuals' scale, nor move much with them."""
        actual = self.actual[~np.isnan(self.actual)]
        if not len(actual) or np.isin(actual, (0, 1)).all():
            return True
        changes_sign = min((actual < 0).mean(), (actual > 0).mean()) > _EITHER_SIGN
        if not self.has_actuals:
            return bool(changes_sign or actual.max() <= 1)
        if any(map(self.tracks_the_actuals, self.references)):
            return False
        return bool(changes_sign) or any(
            is_off_level(self.excerpt.values[own], self.actual, likeness.FAR) for own in self.known
        )

    @cached_property
    def _has_several_origins(self) -> bool:
        excerpt = self.excerpt
        if not excerpt.origin.any():  # none is given, or all are one
            return (
                not self.pieces[0].roles.has(*ORIGIN_ROLES)
                and np.bincount(excerpt.series).max() > _LONGEST_FLAT_FORECAST
            )
        windows = np.unique(excerpt.series * (excerpt.origin.max() + 1) + excerpt.origin)
        return len(windows) >= _FEWEST_ORIGINS * (excerpt.series.max() + 1) / 2 and excerpt.origin.max() > 1

    def _measures_error(self, column: str) -> bool:
        values, actual = self.excerpt.values, self.actual
        # A forecast can be worked out from its error as well as the error from the forecast.
        return any(
            likeness.measures_error(values[column], values[other], actual)
            and not (
                likeness.measures_error(values[other], values[column], actual) and self._is_likelier(column, other)
            )
            for other in self.references
            if other != column
        )

    def _is_likelier(self, column: str, other: str) -> bool:
        """Of two columns that are a forecast and its error, whether `column` is the forecast."""
        if (column in self.plain) != (other in self.plain):
            named = column if column in self.plain else other
            if not (names.says_error(named) or is_off_level(self.excerpt.values[named], self.actual, likeness.FAR)):
                return named == column
        return self.beats(column, [other])

    def _is_other_variable(self, column: str) -> bool:
        """Whether it is another variable, as `interest` is beside `inflation_actual` and `inflation_forecast`."""
        actual = self.pieces[0].roles.one.get("actual")
        if actual is None or names.plain(actual) in names.ALIASES["actual"] or not names.says_actual(actual):
            return False
        variable = names.variable_of(actual)
        paired = [own for own in self.plain if names.variable_of(own) == variable]
        if not paired or variable <= names.variable_of(column):
            return False
        return self.beats(column, paired) or not self.tracks_the_actuals(column) or names.says_error(column)

    def _is_converted(self, column: str) -> bool:
        """Whether it is a forecast in money or the like. One factor for all series, and no unit, may be a bias."""
        values, series = self.excerpt.values, self.excerpt.series
        return is_off_level(values[column], self.actual, _OTHER_UNITS) and any(
            likeness.is_multiple(values[column], values[other], series)
            and (names.has_unit(column) or likeness.factors_differ(values[column], values[other]))
            and self.beats(other, [column])
            for other in self.references
        )

    def _is_copy(self, column: str) -> bool:
        values, actual = self.excerpt.values[column], self.actual
        equal = share_equal(values, actual)
        if column in self.plain or not np.nanstd(actual):
            return equal == 1 and bool(np.nanstd(actual))
        by_chance = share_equal(np.roll(actual, 1), actual)  # small counts, and rates that seldom change
        if equal > (1 + by_chance) / 2 or self._is_made_from_actuals(column):
            return True
        errors = [likeness.mean_error(self.excerpt.values[other], actual) for other in self.plain]
        usual = min([*errors, likeness.mean_error(np.roll(actual, 1), actual)])
        return self.tracks_the_actuals(column) and likeness.mean_error(values, actual) < _TOO_CLOSE * usual

    def _is_made_from_actuals(self, column: str) -> bool:
        values, actual = self.excerpt.values[column], self.actual
        rivals = [self.excerpt.values[other] for other in self.plain]
        return (
            likeness.is_function_of(values, actual)
            or likeness.is_smoothed_actual(values, actual)
            or likeness.is_best_in_hindsight(values, rivals, actual)
        ) and not is_off_level(values, actual, likeness.FAR)

    def _is_feature(self, column: str) -> bool:
        """Whether it does not move with the actuals and shows one more sign. Noise alone may be a bad model."""
        excerpt, values = self.excerpt, self.excerpt.values[column]
        n_rows = len(likeness.filled(values, self.actual)[0])
        if (
            n_rows < FEWEST_ROWS
            or correlation(values, self.actual) > _UNRELATED
            or np.nanmin(values) == np.nanmax(values)
        ):
            return False
        if likeness.is_counter(values) or (excerpt.series.max() > 1 and is_fixed_within(excerpt.time, values)):
            return True
        if is_off_level(values, self.actual, _OFF_LEVEL) and not self.beats(column, self.references[:1]):
            return True
        tracking = [other for other in self.references if self.tracks_the_actuals(other)]
        if not tracking:
            return False
        has_gaps = n_rows < _NEARLY_ALL_ROWS * len(likeness.filled(excerpt.values[tracking[0]], self.actual)[0])
        return has_gaps or is_fixed_within(excerpt.series, values)


def screen_models(assignments: list[RoleAssignment]) -> None:
    """Leave out the columns that are no forecasts. One that might be the best forecast is asked about."""
    forecasts = [assignment for assignment in assignments if not assignment.history]
    alike: dict[tuple[tuple[str, ...], ...], list[RoleAssignment]] = {}
    for assignment in forecasts:
        options = assignment.table.options
        if assignment.models and not (
            assignment.roles.has("models") or options.only_known_models or options.models_settled
        ):
            alike.setdefault((tuple(assignment.models), tuple(_passed_over(assignment))), []).append(assignment)
    histories = [assignment for assignment in assignments if assignment.history]
    for (models, passed_over), pieces in alike.items():
        unnamed = [column for column in models if not pieces[0].is_named(column)]
        beside_others = len(forecasts) > len(pieces) and pieces[0].roles.has("actual")
        if not (passed_over or (unnamed and (len(models) > 1 or beside_others))):
            continue
        all_plain = not passed_over and all(map(names.says_forecast, unnamed))
        excerpt = excerpt_of(pieces, [*models, *passed_over], () if all_plain else histories)
        screen = _Screen(pieces, excerpt, list(models))
        doubts = {column: doubt for column in unnamed if (doubt := screen.doubt(column))}
        sound = [column for column in models if column not in doubts]
        others = set(forecasts).difference(pieces)
        rivals_elsewhere = len({assignment.table.label for assignment in pieces}) > 1 and set(sound) & set(
            names.FORECAST
        )
        has_rival = len(sound) > 1 or bool(rivals_elsewhere) or any(_adds_a_model(own, models) for own in others)
        for column in passed_over:
            if screen.tracks_the_actuals(column) and screen.doubt(column) in (None, Doubt.TARGET):
                _ask_if_best(screen, column, Doubt.NAME, sound)
        for column in sound if len(sound) > 2 else ():  # beside the incumbent and a candidate
            if screen.is_noise(column):
                _ask_if_best(screen, column, Doubt.UNRELATED, [other for other in sound if other != column])
        for column, doubt in doubts.items():
            _settle(screen, column, doubt, sound, has_rival)


def _passed_over(assignment: RoleAssignment) -> list[str]:
    """Columns that only their names kept from being candidates, such as `stock` or `sales`."""
    if not assignment.known:
        return []
    unwanted = set(map(names.plain, assignment.table.options.not_models))
    return [
        column
        for column in assignment.numbers
        if column in assignment.outcomes
        or (
            names.plain(column) not in unwanted
            and names.is_no_forecast(column)
            and not (names.says_outcome(column) or names.is_row_number(column))
        )
    ]


def _adds_a_model(assignment: RoleAssignment, models: tuple[str, ...]) -> bool:
    return assignment.roles.has("model", "level") or bool(
        (assignment.models.keys() | assignment.quantiles.keys()) - set(models)
    )


def _may_be_history(assignment: RoleAssignment) -> bool:
    return (
        assignment.roles.has("actual")
        and not assignment.roles.has(*ORIGIN_ROLES)
        and assignment.table.label not in assignment.known
    )


def _settle(screen: _Screen, column: str, doubt: Doubt, sound: list[str], has_rival: bool) -> None:
    """Keep a doubtful column, leave it out, or ask. The only candidate stays: its absence could hide a reject."""
    deciding = bool(screen.pieces[0].known)
    if any(column in piece.quantiles for piece in screen.pieces):
        return
    if doubt in (Doubt.ERROR_MEASURE, Doubt.OPPOSITE):
        leave_out = True
    elif doubt is Doubt.COPY:
        leave_out = has_rival and (deciding or column not in screen.plain)
    else:
        is_lag = doubt is Doubt.SHIFTED and has_rival  # the baselines repeat actuals too
        is_only_plan = doubt is Doubt.TARGET and not has_rival and not names.says_target(column)
        if not (doubt is Doubt.FAR or is_lag or is_only_plan):
            _ask_if_best(screen, column, doubt, sound)
        leave_out = has_rival or not deciding
    holds_actuals = doubt is not Doubt.COPY and all(map(_may_be_history, screen.pieces))
    is_history = holds_actuals and (has_rival or screen.only_describe_series)
    leave_out = leave_out and (bool(sound) or is_history)
    for piece in screen.pieces if leave_out else ():
        piece.drop_model(column)
        piece.history = not (piece.models or piece.quantiles)  # actuals with their features, among files of forecasts
    outcome = "It was not taken as a forecast. To compare it, name it as a candidate."
    if not leave_out:
        outcome = f"It was taken as a forecast. To leave it out, add {flag('ignore', column)}."
    screen.pieces[0].table.notes.append(f'Column "{column}" {doubt.value}. {outcome}')


def _ask_if_best(screen: _Screen, column: str, doubt: Doubt, sound: list[str]) -> None:
    """Refuse a doubtful column that is closer to the actuals than every model, since it could be selected."""
    if (screen.pieces[0].known or doubt is Doubt.UNPAIRED) and screen.beats(column, sound):
        raise InputError(
            f'{screen.pieces[0].table.name}: column "{column}" {doubt.value}, yet no model is closer to the actuals. '
            f"If it is a forecast, name it among the candidates or in --column models=A,B. "
            f"If not, add {flag('ignore', column)}."
        )
