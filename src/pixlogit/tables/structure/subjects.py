"""Finds the column that says whose row each is, where a patient or a customer has several. The label plays no part.

A subject must not straddle the split, and is no feature: the next one will be new. A category, such as a postcode,
comes back in use and is worth learning. The two are told apart by their names and by these signs of a subject:
about equal numbers of rows, values that are codes, and other columns that are constant within a value.
"""

import re
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from pixlogit.core.yes_no import are_yes_and_no
from pixlogit.support.arrays import Floats, Indices
from pixlogit.support.parallel import map_threads
from pixlogit.tables.read.kinds import AMOUNTS, SUBJECTS, name_words, named_like_an_id
from pixlogit.tables.read.spelling import spread
from pixlogit.tables.read.table import WEIGHT, Table

MIN_SUBJECTS = 30

_MORE_SUBJECTS = "respondent|subj|child|individual|volunteer|donor|animal|driver|player|speaker|borrower|device|pid"
_MORE_SUBJECTS += "|email(address)?|fullname|usubj|mrn|mouse|rat|cow"
_SUBJECT = re.compile(rf"({SUBJECTS}|{_MORE_SUBJECTS})(id|no|nr|num|number|code|key|ref|name)?")
# These may as well name a kind of thing: `device` is mobile or desktop, and `subject` is history.
_ALSO_A_KIND = re.compile(
    r"customer|client|user|account|subject|member|student|household|child|animal|driver|device|mouse"
)
_SCALE = re.compile(r"grade|rating|tier|band|class|level|score")
_CATEGORY = re.compile(
    r"state|countr(y|ies)|nation(ality)?|county|province|region|city|town|district|area|zone|zip|(zip|post)code|postal"
    r"|plz|store|shop|branch|education|occupation|job|industry|sector|department|product|sku|brand|model|make|type"
    r"|category|language|currency|diagnosis|icd\d*|item|question|airport|origin|dest(ination)?"
    r"|procedure|drg|tariff|plan|route|mcc"
)
_MEASURE = re.compile(
    r"age|(year|month|week|day|hour|minute|second)s?|time|period|wave|trial|step|dose|count|size"
    r"|price|amount|score|rank|percent(ile)?|level"
)
_COMPARED_COLUMNS = 100
_COMPARED_ROWS = 4000
_MAX_DOUBTED = 2
_MIN_TO_DOUBT = 4  # values


@dataclass(frozen=True)
class Subjects:
    column: str | None = None
    aliases: list[str] = field(default_factory=list)  # other names for the same subjects
    measured: list[str] = field(default_factory=list)  # where no column names them: measurements that together do
    doubted: list[str] = field(default_factory=list)  # each may be a subject or a category


class _Role(Enum):
    SUBJECT = auto()
    MEASUREMENT = auto()  # of a subject, which no column names
    IN_DOUBT = auto()  # a subject or a category


@dataclass(frozen=True)
class _Candidate:
    name: str
    codes: Indices
    levels: int
    role: _Role
    named: bool
    signs: int


class _Others(NamedTuple):
    """How many other columns hang together with a column's levels, in each of four ways."""

    constant: int  # within a level
    unrelated: int  # constant, and jumping from one level to the next
    alike: int  # jumping, and at least alike within a level
    shared: int  # jumping, and mostly equal within a level although they have many values


def level_codes(table: Table, name: str) -> Indices:
    """Equal cells share a code, and those of amounts rise with them. A blank has -1."""
    kind = table.kind(name)
    if kind in AMOUNTS:
        values = table.amounts(name).values
        distinct = np.unique(values[~np.isnan(values)])
        by_hashing = pl.Series(values).replace_strict(distinct, np.arange(len(distinct), dtype=np.int32), default=-1)
        return by_hashing.to_numpy()
    column = table.column(name)
    return (column.levels if kind == "category" else column.keys).codes.astype(np.intp)


def find_subjects(table: Table, rows: Indices) -> Subjects:
    """Among all columns, also those that the user has left out: their rows are related all the same."""
    features = {name for name, kind in table.chosen.items() if kind in (*AMOUNTS, "category")}
    kept = {name: kind for name, kind in table.chosen.items() if name in features or kind in ("text", WEIGHT)}
    table = replace(table, chosen=kept)
    coded = _coded_columns(table, rows)
    candidates = _candidates(table, coded, features)
    if subject := _best_subject(candidates):
        aliases = [other.name for other in candidates if _is_an_alias(other, subject)]
        return Subjects(subject.name, [name for name in aliases if table.kind(name) == "category"])
    in_doubt = [candidate.name for candidate in candidates if candidate.role is _Role.IN_DOUBT]
    return Subjects(measured=_identifying_measurements(candidates, coded), doubted=in_doubt[:_MAX_DOUBTED])


def _coded_columns(table: Table, rows: Indices) -> dict[str, Indices]:
    """The codes of each column whose values come back."""

    def codes_of(name: str) -> Indices | None:
        kind = table.kind_or_none(name)
        is_unique = kind in ("identifier", "free text") and table.column(name).distinct > 0.98 * len(table)
        if is_unique or kind in (None, "constant", "empty", "unreadable", "text", WEIGHT):
            return None
        codes = level_codes(table, name)
        return codes if len(rows) == len(codes) else codes[rows]

    names = sorted(table.names, key=lambda name: (not named_like_an_id(name), name))[: 10 * _COMPARED_COLUMNS]
    return {name: codes for name, codes in zip(names, map_threads(codes_of, names), strict=True) if codes is not None}


def _candidates(table: Table, coded: dict[str, Indices], features: set[str]) -> list[_Candidate]:
    """Those with the most values first. A column that the user asked for as a feature is at most in doubt."""
    found = filter(None, map_threads(lambda name: _judge(table, name, coded), coded))
    candidates = [replace(one, role=_Role.IN_DOUBT) if one.name in features else one for one in found]
    return sorted(candidates, key=lambda one: (-one.levels, not one.named, -one.signs))


def _best_subject(candidates: list[_Candidate]) -> _Candidate | None:
    """The finest, unless it lies within one that is named as a subject, as a visit lies within its patient."""
    subjects = [candidate for candidate in candidates if candidate.role is _Role.SUBJECT]
    if not subjects:
        return None
    finest = subjects[0]
    return next((subject for subject in subjects if subject.named and _within(finest, subject)), finest)


def _is_an_alias(other: _Candidate, subject: _Candidate) -> bool:
    return other is not subject and other.levels == subject.levels and _within(subject, other)


def _identifying_measurements(candidates: list[_Candidate], coded: dict[str, Indices]) -> list[str]:
    names = sorted(candidate.name for candidate in candidates if candidate.role is _Role.MEASUREMENT)
    if len(names) < 3:
        return []
    subjects = joint_codes([coded[name] for name in names]).max() + 1
    # Where they settle every other column as well, the rows are copies.
    return [] if 1.1 * subjects > joint_codes([*coded.values()]).max() else names


def joint_codes(columns: list[Indices]) -> Indices:
    return pl.DataFrame(columns).select(pl.struct(pl.all()).rank("dense") - 1).to_series().to_numpy().astype(np.intp)


def _within(fine: _Candidate, coarse: _Candidate) -> bool:
    outer = np.zeros(fine.codes.max() + 2, np.intp)
    outer[fine.codes] = coarse.codes
    return bool(np.mean((outer[fine.codes] == coarse.codes)[fine.codes >= 0]) > 0.99)


class _Signs:
    """What one column shows of being a subject."""

    def __init__(self, table: Table, name: str, coded: dict[str, Indices]) -> None:
        self.table = table
        self.name = name
        self.kind = table.kind(name)
        self.words = name_words(name)
        self._coded = coded
        counts = np.bincount(coded[name] + 1)[1:]
        self.counts = counts[counts > 0]
        self.repeated = counts[counts > 1].sum() / len(coded[name])
        may_be_an_id = self.kind != "number" or _are_whole(table, name)
        self.named = may_be_an_id and bool(_SUBJECT.fullmatch("".join(self.words)))
        self.is_id = self.named or (may_be_an_id and named_like_an_id(name))
        self.is_category = not self.named and any(map(_CATEGORY.fullmatch, self.words))

    @cached_property
    def others(self) -> _Others:
        return _other_columns(self.name, self._coded)

    @property
    def is_number(self) -> bool:
        return self.kind == "number" and not self.is_id

    @property
    def balanced(self) -> bool:
        """The numbers of rows are more equal than chance would make them."""
        return bool(self.counts.mean() >= 2 and self.counts.var() < self.counts.mean() / 2)

    @property
    def is_coarse(self) -> bool:
        """As a category is."""
        return len(self.counts) < 100 and self.counts.mean() > 30 and not self.balanced

    @cached_property
    def are_codes(self) -> bool:
        if self.is_number:
            is_measure = self.is_category or any(map(_MEASURE.fullmatch, self.words))
            return not is_measure and _are_serial(self.table, self.name)
        sample = spread(self.table.column(self.name).text)
        return bool(sample.str.contains(r"\d").sum() > 0.9 * len(sample))

    @property
    def count(self) -> int:
        few_each = not self.is_number and 2 <= self.counts.mean() <= 20 and self.counts.std() <= self.counts.mean() / 2
        return self.are_codes + bool(self.balanced or few_each) + bool(self.others.constant)


def _judge(table: Table, name: str, coded: dict[str, Indices]) -> _Candidate | None:
    signs = _Signs(table, name, coded)
    if signs.kind in ("date", "time") or len(signs.counts) < 2 or signs.repeated < (0.05 if signs.is_id else 0.5):
        return None
    if not signs.is_id and signs.words[-1:] and _SCALE.fullmatch(signs.words[-1]):
        return None
    if len(signs.counts) < MIN_SUBJECTS:
        role = _of_few(signs)
    elif signs.is_number:
        role = _of_numbers(signs)
    else:
        role = _of_names(signs)
    return _Candidate(name, coded[name], len(signs.counts), role, signs.named, signs.count) if role else None


def _of_few(signs: _Signs) -> _Role | None:
    """So few values are a subject only by the column's name."""
    levels = signs.table.levels(signs.name).names
    if are_yes_and_no(levels):
        return None
    are_counts = signs.kind == "number" and (levels[0] == "0" or not (signs.balanced or signs.others.alike))
    is_a_kind = _ALSO_A_KIND.fullmatch("".join(signs.words)) and (are_counts or not signs.are_codes)
    if signs.named and not is_a_kind:
        return _Role.SUBJECT
    if len(levels) < _MIN_TO_DOUBT or not (signs.is_id or signs.balanced):
        return None
    are_lots = signs.others.alike > 1 and (signs.are_codes or not signs.is_number)
    return _Role.IN_DOUBT if are_lots or (signs.is_id and len(levels) >= 10) else None


def _of_numbers(signs: _Signs) -> _Role | None:
    """Age has its age group and minutes have their charge, so what follows a number smoothly is no sign."""
    others = signs.others
    are_even_groups = signs.balanced and (others.constant or others.alike or len(signs.counts) > 100)
    if signs.are_codes and not signs.is_coarse and (others.unrelated or are_even_groups):
        return _Role.SUBJECT
    if others.shared >= 2:
        return _Role.MEASUREMENT
    return _Role.IN_DOUBT if signs.are_codes and signs.balanced else None


def _of_names(signs: _Signs) -> _Role | None:
    is_evident = signs.named or (signs.is_id and signs.kind != "category")
    if not signs.is_category and (is_evident or (signs.count + signs.is_id >= 2 and not signs.is_coarse)):
        return _Role.SUBJECT
    return (
        _Role.IN_DOUBT if signs.count or signs.is_id or (signs.counts.mean() < 50 and not signs.is_category) else None
    )


def _are_whole(table: Table, name: str) -> bool:
    amounts = table.amounts(name)
    return not (amounts.notation.currency or amounts.notation.unit or (amounts.values > np.floor(amounts.values)).any())


def _are_serial(table: Table, name: str) -> bool:
    """Counted from 0 or 1 (or 101, or 1001), or long and all of one length."""
    if not _are_whole(table, name):
        return False
    values = table.amounts(name).values
    values = values[~np.isnan(values)]
    low = values.min()
    high = values.max()
    counted = low % 100 <= 1 and high - low < 1.25 * pl.Series(values).n_unique()
    return bool(counted or (low >= 1000 and len(f"{low:.0f}") == len(f"{high:.0f}") and (values % 10 > 0).mean() > 0.7))


def _other_columns(name: str, coded: dict[str, Indices]) -> _Others:
    codes = coded[name]
    last = np.full(codes.max() + 2, -1)  # a row of each level
    last[codes] = np.arange(len(codes))
    rows = np.flatnonzero((codes >= 0) & (last[codes] != np.arange(len(codes))))
    rows = rows[:: len(rows) // _COMPARED_ROWS + 1]
    levels = last[:-1][last[:-1] >= 0]
    lower = np.arange(len(levels) - 1)[:: len(levels) // _COMPARED_ROWS + 1]
    others = [other for key, other in coded.items() if key != name][:_COMPARED_COLUMNS]

    def gaps(a: Indices, b: Indices) -> Floats:
        return np.abs(np.array([other[a] - other[b] for other in others], float)).reshape(len(others), len(a))

    within = gaps(rows, last[codes[rows]])
    between = gaps(rows, np.random.default_rng(0).permutation(rows))
    differ = (between > 0).mean(axis=1)
    differ_within = (within > 0).mean(axis=1)
    varies = differ >= max(0.1, 10 / len(rows))
    constant = varies & (differ_within <= 0.03 * differ)
    alike = varies & (within.mean(axis=1) < 0.75 * between.mean(axis=1))
    shared = (differ > 0.9) & (differ_within < 0.7)
    jumps = gaps(levels[lower], levels[lower + 1]).mean(axis=1) > 0.7 * between.mean(axis=1)
    return _Others(*(int(mask.sum()) for mask in (constant, constant & jumps, alike & jumps, shared & jumps)))
