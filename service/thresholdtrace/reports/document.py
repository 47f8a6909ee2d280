"""The format-independent model of a report. Strings are unescaped; each renderer escapes them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from thresholdtrace_schemas.results import Selection, Step, Transition

JSON_HINT = "The JSON result (--format json) has them all."

_PHONE_WIDTH = 48  # characters
_TEXT_COLUMNS = ("note", "direction", "verdict", "change")


class DisplayLimits(NamedTuple):
    """How many items a format shows. A truncation note counts the omitted ones."""

    max_transitions: int  # or blocked gates, shown in full
    max_rows: int  # in a table of transitions, targets or thresholds
    max_points: int
    max_groups: int
    max_ids: int  # applies to wrong and correct ids separately
    max_entries: int  # per-group checks, or findings
    arrow: str = "→"
    full_explanation: bool = False  # instead of a summary that relies on the table of counts


class Paragraph(NamedTuple):
    text: str
    is_aside: bool = False


class Table(NamedTuple):
    """A table whose first column holds the row names."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    transitions: Sequence[Step] = ()  # one per row, for formats with charts
    anchors: Sequence[str | None] = ()  # each row's detail section, for formats with links

    @classmethod
    def from_columns(
        cls, columns: Mapping[str, Sequence[str]], first: tuple[str, Sequence[str]] | None = None
    ) -> Self:
        """Build a table. `first` has a user-chosen heading, which may equal a key of `columns`."""
        header, cells = zip(*([first] if first else []), *columns.items(), strict=True)
        return cls(header, list(zip(*cells, strict=True)))

    @property
    def is_wide(self) -> bool:
        columns = zip(self.header, *self.rows, strict=True)
        return sum(2 + max(map(len, cells)) for cells in columns) > _PHONE_WIDTH

    def is_numeric_column(self, index: int) -> bool:
        return index > 0 and self.header[index] not in _TEXT_COLUMNS


class DefinitionList(NamedTuple):
    pairs: Sequence[tuple[str, str]]


class Entry(NamedTuple):
    """A check, a finding or a notice."""

    status: str
    name: str
    text: str
    check: Mapping[str, Any] | None = None


class EntryList(NamedTuple):
    entries: Sequence[Entry]


class IdList(NamedTuple):
    label: str
    ids: Sequence[str]
    is_truncated: bool


class IdBlock(NamedTuple):
    title: str
    id_lists: Sequence[IdList]
    note: str


class SplitBar(NamedTuple):
    """A chart of a transition's kept and moved answers. Formats without charts skip it."""

    transition: Transition


class Plot(NamedTuple):
    """A chart of error rate against coverage."""

    points: Sequence[Selection]  # in drawing order
    rises: Sequence[Transition] = ()  # drawn as arrows; the first has a label
    is_curve: bool = False
    markers: Sequence[tuple[str, Selection]] = ()  # labelled points to highlight
    max_error_rate: float | None = None  # drawn as a horizontal line


Block = Paragraph | Table | DefinitionList | EntryList | IdBlock | SplitBar | Plot


class Section(NamedTuple):
    heading: str | None
    blocks: Sequence[Block]
    is_collapsible: bool = False
    anchor: str | None = None


class ReportDocument(NamedTuple):
    verdict: str | None
    headline: str
    sections: Sequence[Section]


class JUnitCase(NamedTuple):
    name: str  # stable between runs, so that a CI system can track the case
    verdict: str
    message: str
    sections: Sequence[Section] = ()


class ReportBuilder[R](NamedTuple):
    """The functions that renderers call on the results of one operation."""

    result_type: type[R]
    build_report: Callable[[R, DisplayLimits], ReportDocument]
    build_cases: Callable[[R, DisplayLimits], Iterable[JUnitCase]] | None = None
    get_transitions: Callable[[R], Sequence[Transition]] | None = None


class RenderContext(NamedTuple):
    operation: str
    builder: ReportBuilder[Any]
    use_colour: bool = False


def describe_truncation(
    shown_count: int, total_count: int, description: str, hint: str = JSON_HINT
) -> list[Block]:
    """Return a note if `shown_count` is less than `total_count`, or else an empty list."""
    text = f"{shown_count:,} of {total_count:,} {description}. {hint}"
    return [Paragraph(text, is_aside=True)] if shown_count < total_count else []


def make_single_case_builder[R](
    name: str, build_report: Callable[[R, DisplayLimits], ReportDocument]
) -> Callable[[R, DisplayLimits], list[JUnitCase]]:
    """Return a `build_cases` function that presents the whole report as one case named `name`."""

    def build_cases(result: R, display_limits: DisplayLimits) -> list[JUnitCase]:
        verdict, headline, sections = build_report(result, display_limits)
        return [JUnitCase(name, str(verdict), headline, sections)]

    return build_cases
