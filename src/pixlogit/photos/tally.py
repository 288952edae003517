"""What `predict` says about its rows at the end."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from pixlogit.core.prediction import Row
from pixlogit.photos.rows import NOT_COPIED
from pixlogit.support.errors import PixlogitError
from pixlogit.support.progress import log


class Tally:
    """Counts the rows that need attention, to tell of them at the end."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def counting(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            self.count(row)
            yield row

    def count(self, row: Row) -> None:
        for column in ("item", "error", "unfamiliar", "also_in"):
            if row.get(column):
                self._counts[column] += 1
                self._examples.setdefault(column, f"{row['item']}: {row[column]}")

    def conclude(self, inputs: Sequence[str]) -> None:
        """The command fails if every row has an error, but only after the rows have been written."""
        counts = self._counts
        total = counts["item"]
        if not total:
            raise PixlogitError(f"There are no files in {', '.join(inputs)}.")
        if counts["error"] == total:
            verb = "copied" if f": {NOT_COPIED}" in self._examples["error"] else "read"
            raise PixlogitError(f"No photo could be {verb} ({self._examples['error']}).")
        if counts["error"]:
            log.info(f"{counts['error']:,} of {total:,} rows have an error, such as {self._examples['error']}.")
        if counts["unfamiliar"]:
            log.info(f"Unlike anything seen in training, so check by eye: {counts['unfamiliar']:,} of {total:,}.")
        if counts["also_in"]:
            log.warning(
                f"{counts['also_in']:,} of {total:,} photos are now in both their new folder and another, where "
                f"they were sorted earlier ({self._examples['also_in']}). The also_in column names "
                "those copies. They are kept, as you may have moved them there yourself: delete them, or sort into "
                "a new folder."
            )
