"""Finds the date that says when each row arose. No label of the latest rows, which will be the test, has a say."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import chdtrc

from pixlogit.core.splitting.forward import earlier_rows
from pixlogit.support.arrays import Floats, Indices, Mask
from pixlogit.tables.read.dates import CYCLES
from pixlogit.tables.read.kinds import name_words
from pixlogit.tables.read.periods import periods
from pixlogit.tables.read.table import Table

_BIRTH = re.compile(r"birth|born|\bdob\b|\bbday|geb(urt|oorte|oren)|naiss|naci|nasci|urodz|рожд|生日|出生|生年")
# Dates in the life of a row's subject, or ones that came after the row. They may follow from the outcome.
_OTHER_EVENT = re.compile(
    r"\b(last|latest|first|prev|next|end|expir|due|until|valid|updat|modif|clos|cancel|churn|terminat|death|died|left"
    r"|discharg|resol|renew|matur|hire|join|sign ?up|since|regist|enrol|member|built|found|licen"
    r"|account|contract|start|effective|manufactur|paid|ship|deliver|complet|status|export)"
)
_OWN_EVENT = re.compile(
    r"^(date|datum|fecha|data|day|month|week|time|datetime|date time|period)$|\b(time ?stamp|creat|order|transact|visit"
    r"|event|arriv|book|purchas|sale|invoice|appl|submi|record|measur|observ|sampl|inspect|admi|snapshot|report|issue)"
)
_PERIODS = {"year", "yr", "month", "week", "day", "period", "yearmonth"}
_CLOCK_WORDS = re.compile(r"\b(date|time ?stamp|time|dt|ts|at|epoch|period|month)\b")
_MAX_UNNAMED_SPAN = 15 * 365  # days. Birth dates span more
_SEASONS_FROM = 400  # days: the test rows must fall in months that earlier rows have shown


@dataclass(frozen=True)
class Order:
    column: str | None = None
    doubted: list[str] = field(default_factory=list)


def _moments(table: Table, name: str, words: str) -> tuple[Floats, bool] | None:
    """A column's values if they may be moments in time, and whether they surely are."""
    kind = table.kind_or_none(name)
    if kind == "date":
        return table.amounts(name).values, True
    if kind in ("category", "identifier") and (values := periods(table, name)) is not None:
        return values, True
    is_period = words.replace(" ", "") in _PERIODS
    if kind not in ("number", "identifier") or not (is_period or _CLOCK_WORDS.search(words)):
        return None
    known = (values := table.amounts(name).values)[~np.isnan(values)]
    if is_period and ((known > 1900) & (known < 2100) & (known % 1 > 0)).all():  # 2024.01
        known = np.round(100 * known, 6)
    if not len(known) or (known % 1 > 0).any():
        return None
    # 202401, 20240131, and seconds or milliseconds since 1970.
    spans = ((190_001, 209_912, 12), (19_000_101, 20_991_231, 31), (6e8, 4e9, 100), (6e11, 4e12, 100))
    if any(low <= known.min() and known.max() <= high and (known % 100).max() <= last for low, high, last in spans):
        return values, True
    # A small number is a place in the calendar, which comes round.
    return (values, False) if is_period and known.max() > 31 else None


def find_order(table: Table, rows: Indices, y: Indices, test_fraction: float, subjects: Indices | None) -> Order:
    """`y` and `subjects` go with `rows`. A column that the user has left out still says when each row arose."""
    asked_for = {name for name, kind in table.chosen.items() if kind in ("date", "number")}
    table = replace(table, chosen={name: table.chosen[name] for name in asked_for})
    sure = []
    doubted = []
    for name in sorted(table.names):
        words = " ".join(name_words(name))
        if _BIRTH.search(words) or not (found := _moments(table, name, words)):
            continue
        times = found[0][rows]
        is_date = found[1]
        blank = np.isnan(times)
        earlier = earlier_rows(times, 1 - test_fraction)
        if blank.mean() > 0.5 or earlier.all() or _tells(blank[earlier], y[earlier], 0.001):
            continue
        named = bool(_OWN_EVENT.search(words))
        brief = table.kind(name) != "date" or np.ptp(np.quantile(times[~blank], [0.01, 0.99])) < _MAX_UNNAMED_SPAN
        is_about_the_row = not _OTHER_EVENT.search(words) and (
            named or (brief and not _fixed_for_each(subjects, times))
        )
        is_even = test_fraction / 4 <= 1 - earlier.mean() <= (1 + test_fraction) / 2
        divides = is_even and np.sum(np.bincount(y[earlier]) >= 5) > 1
        if is_date and is_about_the_row and divides and blank.mean() < 0.3:
            sure.append((not named, blank.sum(), np.nanmedian(times), name))
        elif divides:
            doubted.append(name)
    return Order(min(sure)[-1]) if sure else Order(doubted=doubted[:2])


def _fixed_for_each(subjects: Indices | None, times: Floats) -> bool:
    """A date that never changes within a subject is about the subject, and not about the row."""
    if subjects is None:
        return False
    one = np.zeros(subjects.max() + 1)
    one[subjects] = times
    repeated = (np.bincount(subjects)[subjects] > 1) & ~np.isnan(times)
    return bool(repeated.mean() > 0.5 and (one[subjects] == times)[repeated].all())


def _tells(codes: Indices | Mask, y: Indices, level: float) -> bool:
    """Pearson's test of whether the label depends on the code."""
    counts = np.zeros((int(codes.max(initial=0)) + 1, y.max(initial=0) + 1))
    np.add.at(counts, (codes.astype(np.intp), y), 1)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return False
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return bool(chdtrc(np.prod(np.array(counts.shape) - 1), ((counts - expected) ** 2 / expected).sum()) < level)


def useful_cycles(days: Floats, y: Indices, test_fraction: float) -> tuple[str, ...]:
    """The weekday and the season, each only where the earlier rows show that it matters."""
    seen = earlier_rows(days, 1 - test_fraction) & ~np.isnan(days)
    span = float(np.nanmax(days) - np.nanmin(days))
    days = days[seen]
    y = y[seen]
    useful = []
    # Months that are dated by their first day fall on weekdays of their own.
    if len(np.unique(np.floor(days))) > max(20, span / 7) and _tells(CYCLES["weekday"].of(days), y, 0.01):
        useful.append("weekday")
    if span >= _SEASONS_FROM and _is_seasonal(days, y):
        useful.append("month")
    return tuple(useful)


def _is_seasonal(days: Floats, y: Indices) -> bool:
    """Whether the months differ by more than a steady trend explains, for the commonest class."""
    yes = (y == np.bincount(y).argmax()).astype(float)
    months = CYCLES["month"].of(days)
    trend = np.vander((days - days.mean()) / 365, 2)
    residuals = yes - trend @ np.linalg.lstsq(trend, yes)[0]
    counts = np.bincount(months)
    sums = np.bincount(months, residuals)
    statistic = np.sum(sums[counts > 0] ** 2 / counts[counts > 0]) / max(residuals.var(), 1e-12)
    return bool(chdtrc(11, statistic) < 0.001)
