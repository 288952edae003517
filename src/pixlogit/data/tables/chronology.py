"""Finds the date that says when each row arose. No label of the latest rows, which will be the test, has a say."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import chdtrc

from pixlogit.data.tables.dates import CYCLES
from pixlogit.data.tables.kinds import name_words
from pixlogit.data.tables.table import Table
from pixlogit.support.arrays import Floats, Indices, Mask

_BIRTH = re.compile(r"birth|born|\bdob\b|\bbday|geb(urt|oorte|oren)|naiss|naci|nasci|urodz|рожд|生日|出生|生年")
# Dates in the life of a row's subject, or ones that came after the row. They may follow from the outcome.
_OTHER_EVENT = re.compile(
    r"\b(last|latest|first|prev|next|end|expir|due|until|valid|updat|modif|clos|cancel|churn|terminat|death|died|left"
    r"|discharg|resol|renew|matur|hire|join|sign ?up|since|regist|enrol|member|built|found|licen)"
)
_OWN_EVENT = re.compile(
    r"^(date|datum|fecha|data|day|month|week|time|datetime|date time|period)$|\b(time ?stamp|creat|order|transact|visit"
    r"|event|arriv|book|purchas|sale|invoice|appl|submi|record|measur|observ|sampl|inspect|admi|snapshot|report)"
)
_PERIODS = {"year", "yr", "month", "week", "day", "period", "yearmonth"}
_LONGEST_UNNAMED = 15 * 365  # days. Birth dates span more
_SEASONS_FROM = 400  # days: the test rows must fall in months that earlier rows have shown


@dataclass(frozen=True)
class Order:
    column: str | None = None
    doubted: list[str] = field(default_factory=list)


def earlier_rows(times: Floats, share: float) -> Mask:
    """About this share of the rows. Those of one moment stay together, and those without one count as earliest."""
    times = np.nan_to_num(times, nan=-np.inf)
    moments, counts = np.unique(times, return_counts=True)
    before = np.cumsum(counts)[: max(len(counts) - 1, 1)]
    return times <= moments[np.argmin(np.abs(before - share * len(times)))]


def find_order(table: Table, rows: Indices, y: Indices, test_fraction: float, subjects: Indices | None) -> Order:
    """`y` and `subjects` go with `rows`. A column that the user has left out still says when each row arose."""
    asked_for = {name for name, kind in table.chosen.items() if kind in ("date", "number")}
    table = replace(table, chosen={name: table.chosen[name] for name in asked_for})
    sure, doubted = [], []
    for name in sorted(table.names):
        words, kind = " ".join(name_words(name)), table.kind_or_none(name)
        if kind == "number" or (kind == "identifier" and table.column(name).cells.dtype.is_numeric()):
            is_date = bool(re.search(r"\b(date|time ?stamp)\b", words)) and _count_time(table.amounts(name).values)
            if not is_date and words.replace(" ", "") not in _PERIODS:
                continue
        elif not (is_date := kind == "date"):
            continue
        times = table.amounts(name).values[rows]
        blank, earlier = np.isnan(times), earlier_rows(times, 1 - test_fraction)
        if _BIRTH.search(words) or blank.mean() > 0.5 or earlier.all() or _tells(blank[earlier], y[earlier], 0.001):
            continue
        if not is_date and words != "year" and np.nanmax(times) <= 31:  # a place in the calendar, which comes round
            continue
        named = bool(_OWN_EVENT.search(words))
        brief = kind != "date" or np.ptp(np.quantile(times[~blank], [0.01, 0.99])) < _LONGEST_UNNAMED
        own = not _OTHER_EVENT.search(words) and not _fixed_for_each(subjects, times)
        if is_date and own and (named or brief) and blank.mean() < 0.3:
            sure.append((not named, blank.sum(), -np.nanmedian(times), name))
        else:
            doubted.append(name)
    return Order(min(sure)[-1]) if sure else Order(doubted=doubted[:2])


def _count_time(values: Floats) -> bool:
    """20240131, or a count of seconds since 1970."""
    return bool(np.nanmin(values) > 1.9e7)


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
    days, y = days[seen], y[seen]
    useful = []
    # Months that are dated by their first day fall on weekdays of their own.
    if len(np.unique(np.floor(days))) > max(20, span / 7) and _tells(CYCLES["weekday"].of(days), y, 0.01):
        useful.append("weekday")
    if span >= _SEASONS_FROM and _is_seasonal(days, y):
        useful.append("month")
    return tuple(useful)


def _is_seasonal(days: Floats, y: Indices) -> bool:
    """Whether the months differ by more than a steady trend explains, for the commonest class."""
    yes, months = (y == np.bincount(y).argmax()).astype(float), CYCLES["month"].of(days)
    trend = np.vander((days - days.mean()) / 365, 2)
    residuals = yes - trend @ np.linalg.lstsq(trend, yes)[0]
    counts, sums = np.bincount(months), np.bincount(months, residuals)
    statistic = np.sum(sums[counts > 0] ** 2 / counts[counts > 0]) / max(residuals.var(), 1e-12)
    return bool(chdtrc(11, statistic) < 0.001)
