"""Each record's state before and after a change of threshold or of answers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thresholdtrace.engine.counting.cumulative_counts import count_by_cell
from thresholdtrace_schemas.columns import Bools, Integers, Labels, Records
from thresholdtrace_schemas.types import WITHHELD

_STATE_COUNT = WITHHELD + 1


@dataclass(frozen=True)
class Change:
    """Paired record states. Without a baseline, `before` is `after` and each `may_*` is false."""

    records: Records
    """Supplies `repeats`, `group` and `cluster`, which both versions share."""
    before: Labels
    after: Labels
    """Each record's state: its label if it is selected, else `WITHHELD`."""
    may_remove: Bools
    may_add: Bools
    """By group, or one value without groups: whether the request can remove (add) any record of
    the population, even if it does so to none in this sample."""
    may_alter: bool
    """Whether a kept record's answer can differ, as between two versions."""

    @cached_property
    def contingency_table(self) -> Integers:
        """Counts by [group, state before, state after]. Ungrouped records form one group."""
        cells, group_count = self.before * np.uint8(_STATE_COUNT) + self.after, 1
        if group := self.records.group:
            cells, group_count = group.codes * _STATE_COUNT**2 + cells, len(group.values)
        counts = count_by_cell(cells, group_count * _STATE_COUNT**2, self.records.repeats)
        return counts.reshape(group_count, _STATE_COUNT, _STATE_COUNT)
