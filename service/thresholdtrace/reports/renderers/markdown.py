"""Renders Markdown for a pull request comment or a CI job summary."""

import html
import re
from collections.abc import Iterator, Sequence

from thresholdtrace.reports.document import (
    Block,
    DefinitionList,
    DisplayLimits,
    EntryList,
    IdBlock,
    Paragraph,
    RenderContext,
    ReportDocument,
    Table,
)
from thresholdtrace.reports.escape import escape

DISPLAY_LIMITS = DisplayLimits(
    max_transitions=5, max_rows=12, max_points=6, max_groups=5, max_ids=10, max_entries=5
)
MAX_BYTES = 65_536  # GitHub rejects a comment with more characters than this

_COMPACT_LIMITS = DisplayLimits(
    max_transitions=1, max_rows=3, max_points=3, max_groups=2, max_ids=2, max_entries=1
)
_STATUS_ICONS = {"pass": "✅", "fail": "❌", "inconclusive": "❔", "notice": "⚠️"}

# Markdown syntax, plus the GitHub and GitLab extensions: mentions, references, commit hashes,
# emoji, mathematics and autolinks. Many ignore backslash escapes, but none applies in a code span.
_MARKUP = re.compile(
    r"[\\`*_\[\]<>|~&@#$!^{}]|[:%][\w/+\"-]|www\.|gh-\d|^--|\b(?=\d*[a-f])[\da-f]{7,40}\b", re.I
)
_PUNCTUATED_WORD = re.compile(r'([("]*)(\S+?)([)".,;:]*)')


def render(result: object, context: RenderContext) -> str:
    text = _render_document(context.builder.build_report(result, DISPLAY_LIMITS))
    if len(text.encode()) > MAX_BYTES:  # only with very long names that are full of markup
        text = _render_document(context.builder.build_report(result, _COMPACT_LIMITS))
    return text


def _render_document(document: ReportDocument) -> str:
    verdict, headline, sections = document
    prefix = f"{_STATUS_ICONS[verdict]} {verdict.upper()} · " if verdict else ""
    parts = [f"### {prefix}{_escape_inline(headline)}"]
    for heading, blocks, is_collapsible, _ in sections:
        if heading and is_collapsible:
            parts.append(_render_collapsible(heading, blocks))
            continue
        if heading:
            parts.append(f"**{_escape_inline(heading)}**")
        for block in blocks:
            if isinstance(block, IdBlock):
                parts.append(_render_collapsible(block.title, [block._replace(title="")]))
            else:
                parts.append("\n".join(_render_block(block)))
    return "\n\n".join(filter(None, parts)) + "\n"


def _render_collapsible(heading: str, blocks: Sequence[Block]) -> str:
    body = "\n\n".join(filter(None, ("\n".join(_render_block(block)) for block in blocks)))
    # Inside <summary>, Markdown is not parsed, but mentions and links are, except in <code>.
    summary = " ".join(
        f"<code>{html.escape(word)}</code>" if _MARKUP.search(word) else word
        for word in escape(heading, 200).split(" ")
    )
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _render_block(block: Block) -> Iterator[str]:
    match block:
        case Paragraph(text, is_aside):
            yield f"<sub>{_escape_inline(text)}</sub>" if is_aside else _escape_inline(text)
        case Table(header, rows):
            rule = ["--:" if block.is_numeric_column(i) else ":--" for i in range(len(header))]
            for cells in (_escape_row(header), rule, *map(_escape_row, rows)):
                yield f"| {' | '.join(cells)} |"
        case DefinitionList(pairs):
            yield from (f"- **{name}:** {_escape_inline(value)}" for name, value in pairs)
        case EntryList(entries):
            for status, name, text, _ in entries:
                prefix = f"- {_STATUS_ICONS[status]} **{status}**"
                yield f"{prefix} {_escape_inline(name, 160)}: {_escape_inline(text)}"
        case IdBlock(title, id_lists, note):
            if title:
                yield f"{title}\n"
            for label, ids, is_truncated in id_lists:
                spans = [_render_code_span(escape(record_id, 100)) for record_id in ids]
                yield f"- **{label}:** {', '.join([*spans, '…'] if is_truncated else spans)}"
            if note:
                yield f"\n<sub>{_escape_inline(note)}</sub>"


def _escape_row(cells: Sequence[str]) -> list[str]:
    return [_escape_inline(cell, 80).replace("|", "\\|") for cell in cells]


def _escape_inline(text: str, max_length: int = 800) -> str:
    """Wrap each word of `text` that contains markup in a code span, which renders literally."""
    return " ".join(map(_escape_word, escape(text, max_length).split(" ")))


def _escape_word(word: str) -> str:
    if not _MARKUP.search(word):
        return word
    if match := _PUNCTUATED_WORD.fullmatch(word):
        return f"{match[1]}{_render_code_span(match[2])}{match[3]}"
    return _render_code_span(word)


def _render_code_span(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text or text != text.strip() or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"
