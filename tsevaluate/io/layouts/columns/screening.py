"""Tell the models that nobody named from features, ids, error measures, plans and copies of the actuals."""

import re
from collections.abc import KeysView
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
_NEARLY_EXACT = 1 / 30  # of the other models' errors, which is past the gate's limits for look-ahead
_SUSPICIOUSLY_CLOSE = 0.5  # of the error of every plain model; one forecast seldom beats several by so much
_MOSTLY = 0.5  # a share of the variance
_MOST_REFERENCES = 4  # forecasts whose errors a column might measure
_ROWS_TO_SHOW_NOISE = 50
_EITHER_SIGN = 0.2  # of the actuals, as with returns
_LONGEST_FLAT_FORECAST = 60  # rows of a series
_FEWEST_ORIGINS = 3  # one origin's forecast is often flat
_NEARLY_NO_ROWS = 0.05  # of a table's; a column with fewer values holds stray cells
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
    OUTCOME = "may be a record of what happened, such as orders or shipments"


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
    def plain(self) -> KeysView[str]:
        """The columns that the user named, or whose own names say that they are forecasts, in order."""
        stems = {re.sub(r"\d+", "", names.plain(name)) for name in self.pieces[0].known}
        siblings = {column for column in self.models if re.sub(r"\d+", "", names.plain(column)) in stems}
        return {c: None for c in self.models if c in self.known or c in siblings or names.says_forecast(c)}.keys()

    @cached_property
    def has_actuals(self) -> bool:
        return int(np.isfinite(self.excerpt.actual).sum()) >= likeness.FEWEST_FOR_A_FORMULA

    @cached_property
    def actual(self) -> np.ndarray:
        """With no actuals at hand, a plain forecast shows their level and their movements."""
        stand_in = self.known or list(self.plain)
        return self.excerpt.actual if self.has_actuals or not stand_in else self.excerpt.values[stand_in[0]]

    @cached_property
    def errors(self) -> dict[str, float]:
        return {column: likeness.mean_error(values, self.actual) for column, values in self.excerpt.values.items()}

    @cached_property
    def references(self) -> list[str]:
        """The likeliest forecasts: those that are named, then plain, then closest to the actuals."""
        ranked = sorted(self.models, key=lambda c: (c not in self.known, c not in self.plain, self.errors[c]))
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
        if np.isfinite(values).sum() < min(FEWEST_ROWS, _NEARLY_NO_ROWS * len(values)):
            return Doubt.BLANK
        if self.has_actuals and likeness.shift_of_actual(values, self.excerpt):
            return Doubt.SHIFTED
        if self._describes_series(column):
            return Doubt.ATTRIBUTE
        if self._is_feature(column):
            return Doubt.UNRELATED
        return Doubt.UNPAIRED if self._is_other_variable(column) else None

    def beats(self, column: str, rivals: list[str]) -> bool:
        """Whether it is closer to the actuals than each of the rivals."""
        values = self.excerpt.values
        closer = (is_closer(values[column], values[rival], self.actual) for rival in rivals)
        return self.has_actuals and bool(rivals) and all(closer)

    def is_plain_look_ahead(self, column: str, rivals: list[str]) -> bool:
        """Whether it is so nearly exact that the gate will withhold an accept, and say why."""
        return self.errors[column] < _NEARLY_EXACT * min((self.errors[rival] for rival in rivals), default=0)

    def was_known_at_origin(self, column: str) -> bool:
        """Whether it repeats actuals from so long before that it is an honest forecast, as a seasonal naive one is."""
        excerpt, roles = self.excerpt, self.pieces[0].roles
        windows = np.unique(excerpt.series_and_origin, return_counts=True)[1]
        horizon = windows.max() if roles.has(*ORIGIN_ROLES) else 1
        return bool(likeness.shift_of_actual(excerpt.values[column], excerpt) <= -horizon)

    def is_noise(self, column: str) -> bool:
        """Whether nothing speaks for it as a forecast, where the named ones do move with the actuals."""
        if column in self.plain or self._holds_signals or len(self.actual) < _ROWS_TO_SHOW_NOISE:
            return False
        own, *named = (correlation(self.excerpt.values[name], self.actual) for name in [column, *self.known])
        return own < _UNRELATED / 2 and any(other > _UNRELATED for other in named)

    def may_be_an_outcome(self, column: str, rivals: list[str]) -> bool:
        """Whether it differs from the forecasts as orders, shipments or a plan revised with hindsight would."""
        if column in self.plain or self._holds_signals:
            return False
        if len(plain := [rival for rival in rivals if rival in self.plain]) < 2:
            return False
        excerpt, values = self.excerpt, self.excerpt.values[column]
        forecasts = [excerpt.values[rival] for rival in plain]
        cells = excerpt.series_and_time
        never_revised = is_fixed_within(cells, values) and not any(is_fixed_within(cells, own) for own in forecasts)
        counts_units = all(map(likeness.are_whole, (values, self.actual))) and not any(
            map(likeness.are_whole, forecasts)
        )
        far_closer = self.errors[column] < _SUSPICIOUSLY_CLOSE * min(self.errors[rival] for rival in plain)
        return never_revised or far_closer or (counts_units and not names.says_judgement(column))

    def tracks_the_actuals(self, column: str) -> bool:
        values = self.excerpt.values[column]
        return (
            len(likeness.filled(values, self.actual)[0]) >= FEWEST_ROWS
            and correlation(values, self.actual) > likeness.RELATED
        )

    @cached_property
    def holds_no_forecast(self) -> bool:
        """Whether every column is a code or a feature, as in a sales history with a department's number."""
        return not (self.plain or self._holds_signals) and all(
            self._describes_series(column) or self._is_far_and_unrelated(column) for column in self.models
        )

    def _describes_series(self, column: str) -> bool:
        """Whether it is fixed for each series. So is a flat forecast from one origin, but that follows their levels."""
        values = self.excerpt.values[column]
        is_code = likeness.are_whole(values) and not self.tracks_the_actuals(column)
        beside_a_pair = self.known and len(self.models) > 2  # the only candidate may well be a flat forecast
        if is_code and beside_a_pair and np.fmin.reduce(values) == np.fmax.reduce(values) != 0:
            return True  # as a store's format is, in an export of one format
        return (is_code or self._has_several_origins) and is_fixed_within(self.excerpt.series, values)

    def _is_far_and_unrelated(self, column: str) -> bool:
        values = self.excerpt.values[column]
        varies = len(values) >= _ROWS_TO_SHOW_NOISE and np.fmin.reduce(values) < np.fmax.reduce(values)
        return varies and is_off_level(values, self.actual, likeness.FAR) and not self.tracks_the_actuals(column)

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
        windows = np.unique(excerpt.series_and_origin)
        return len(windows) >= _FEWEST_ORIGINS * (excerpt.series.max() + 1) / 2 and excerpt.origin.max() > 1

    @cached_property
    def _errors_of(self) -> dict[str, likeness.ErrorsOf]:
        return {column: likeness.ErrorsOf(values, self.actual) for column, values in self.excerpt.values.items()}

    def _measures_error(self, column: str) -> bool:
        values = self.excerpt.values
        # A forecast can be worked out from its error as well as the error from the forecast.
        return any(
            self._errors_of[other].include(values[column])
            and not (self._errors_of[column].include(values[other]) and self._is_likelier(column, other))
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
        usual = min([*(self.errors[other] for other in self.plain), likeness.mean_error(np.roll(actual, 1), actual)])
        return self.errors[column] < _TOO_CLOSE * usual and self.tracks_the_actuals(column)

    @cached_property
    def _nearby_actuals(self) -> likeness.NearbyActuals:
        return likeness.NearbyActuals.of(self.excerpt)

    def _is_made_from_actuals(self, column: str) -> bool:
        values, actual = self.excerpt.values[column], self.actual
        rivals = [self.excerpt.values[other] for other in self.plain]
        return (
            likeness.is_function_of(values, actual)
            or (likeness.is_multiple(values, actual, self.excerpt.series) and likeness.factors_differ(values, actual))
            or likeness.is_formula_of_actuals(values, rivals[:_MOST_REFERENCES], self._nearby_actuals)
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
        sizes_differ = likeness.share_between_groups(self.actual, excerpt.series) > _MOSTLY  # any forecast follows them
        return has_gaps or sizes_differ or is_fixed_within(excerpt.series, values)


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
        own = set(pieces)
        others = [assignment for assignment in forecasts if assignment not in own]
        _screen_pieces(pieces, list(models), list(passed_over), others, histories)


def _screen_pieces(
    pieces: list[RoleAssignment],
    models: list[str],
    passed_over: list[str],
    others: list[RoleAssignment],
    histories: list[RoleAssignment],
) -> None:
    """`pieces` are the tables that have these columns, and `others` the remaining tables of forecasts."""
    unnamed = [column for column in models if not pieces[0].is_named(column)]
    all_plain = not passed_over and all(map(names.says_forecast, unnamed))
    beside_others = bool(others) and pieces[0].roles.has("actual")
    may_be_history = not all_plain and _may_be_history(pieces[0])
    if not (passed_over or (unnamed and (len(models) > 1 or beside_others or may_be_history))):
        return
    screen = _Screen(pieces, excerpt_of(pieces, [*models, *passed_over], () if all_plain else histories), models)
    doubts = {column: doubt for column in unnamed if (doubt := screen.doubt(column))}
    sound = [column for column in models if column not in doubts]
    for column in passed_over:
        if screen.tracks_the_actuals(column) and screen.doubt(column) in (None, Doubt.TARGET):
            _ask_if_best(screen, column, Doubt.NAME, sound)
    for column in sound if len(sound) > 2 else ():  # beside the incumbent and a candidate
        rivals = [other for other in sound if other != column]
        if screen.is_noise(column):
            _ask_if_best(screen, column, Doubt.UNRELATED, rivals)
        elif screen.may_be_an_outcome(column, rivals):
            _ask_if_best(screen, column, Doubt.OUTCOME, rivals)
    a_model_in_each_file = len({piece.table.label for piece in pieces}) > 1 and not set(sound).isdisjoint(
        names.FORECAST
    )
    has_rival = len(sound) > 1 or a_model_in_each_file or any(_adds_a_model(other, models) for other in others)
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


def _adds_a_model(assignment: RoleAssignment, models: list[str]) -> bool:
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
        if not (has_rival or column in screen.plain or screen.is_plain_look_ahead(column, sound)):
            _ask_if_best(screen, column, doubt, sound)
    else:
        is_lag = doubt is Doubt.SHIFTED and (has_rival or screen.was_known_at_origin(column))  # as baselines are
        is_only_plan = doubt is Doubt.TARGET and not has_rival and not names.says_target(column)
        if not (doubt is Doubt.FAR or is_lag or is_only_plan):
            _ask_if_best(screen, column, doubt, sound)
        leave_out = has_rival or not deciding
    holds_actuals = doubt is not Doubt.COPY and all(map(_may_be_history, screen.pieces))
    is_history = holds_actuals and (has_rival or screen.holds_no_forecast)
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
