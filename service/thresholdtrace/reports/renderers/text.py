"""Renders plain text for a terminal."""

import textwrap
from collections.abc import Iterable, Iterator
from unicodedata import combining, east_asian_width

from thresholdtrace.reports.document import (
    Block,
    DefinitionList,
    DisplayLimits,
    EntryList,
    IdBlock,
    Paragraph,
    RenderContext,
    Section,
    Table,
)
from thresholdtrace.reports.escape import escape

DISPLAY_LIMITS = DisplayLimits(
    max_transitions=10,
    max_rows=50,
    max_points=11,
    max_groups=6,
    max_ids=5,
    max_entries=10,
    arrow="->",
)

_LINE_WIDTH = 88
_ANSI_CODES = {"strong": 1, "aside": 2, "fail": 31, "pass": 32, "inconclusive": 33, "notice": 33}


def render(result: object, context: RenderContext) -> str:
    verdict, headline, sections = context.builder.build_report(result, DISPLAY_LIMITS)
    prefix = f"{_apply_style(verdict.upper(), verdict, context.use_colour)}  " if verdict else ""
    headline = _apply_style(escape(headline), "strong", context.use_colour)
    return f"{prefix}{headline}\n\n{render_sections(sections, context.use_colour)}\n"


def _apply_style(text: str, style: str, use_colour: bool) -> str:
    return f"\x1b[{_ANSI_CODES[style]}m{text}\x1b[0m" if use_colour else text


def render_sections(sections: Iterable[Section], use_colour: bool = False) -> str:
    parts = []
    for heading, blocks, *_ in sections:
        if heading:
            parts.append(_apply_style(escape(heading), "strong", use_colour))
        parts += ["\n".join(_render_block(block, use_colour)) for block in blocks]
    return "\n\n".join(filter(None, parts))


def _render_block(block: Block, use_colour: bool) -> Iterator[str]:
    match block:
        case Paragraph(text, is_aside):
            yield _apply_style(_wrap_text(text), "aside", use_colour and is_aside)
        case Table():
            header, *rows = _render_table(block)
            yield from (_apply_style(header, "aside", use_colour), *rows)
        case DefinitionList(pairs):
            width = max(len(name) for name, _ in pairs)
            yield from (_wrap_text(value, f"  {name:{width}}  ") for name, value in pairs)
        case EntryList(entries):
            for status, name, text, _ in entries:
                yield f"{_apply_style(status, status, use_colour)}: {escape(name)}"
                yield _wrap_text(text, "  ")
        case IdBlock(title, id_lists, note):
            yield title
            width = max(len(id_list.label) for id_list in id_lists)
            for label, ids, is_truncated in id_lists:
                items = [escape(record_id, 72) for record_id in ids]
                items += ["..."] if is_truncated else []
                yield _wrap_text(", ".join(items), f"  {label:>{width}}: ")
            if note:
                yield _apply_style(_wrap_text(note, "  "), "aside", use_colour)


def _wrap_text(text: str, prefix: str = "") -> str:
    # Ids and fingerprints are never split across lines, so that they can be copied.
    return textwrap.fill(
        escape(text),
        _LINE_WIDTH,
        initial_indent=prefix,
        subsequent_indent=" " * len(prefix),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _render_table(table: Table) -> Iterator[str]:
    rows = [
        [escape(row[0], 48), *(escape(cell, 120) for cell in row[1:])]
        for row in (table.header, *table.rows)
    ]
    widths = [max(map(_measure_width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = []
        for index, cell in enumerate(row):
            padding = " " * (widths[index] - _measure_width(cell))
            cells.append(padding + cell if table.is_numeric_column(index) else cell + padding)
        yield "   ".join(cells).rstrip()


def _measure_width(text: str) -> int:
    return sum(0 if combining(char) else 1 + (east_asian_width(char) in "WF") for char in text)
