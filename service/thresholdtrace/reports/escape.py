"""Escapes characters in user text that a terminal, parser or text layout would interpret."""

import re

# Control characters, bidirectional marks, invisible spaces, line separators, and characters that
# are invalid in XML. Joiners (used in Persian and emoji) and unassigned code points are preserved.
_UNSAFE_CHARACTER = re.compile(
    "[\0-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f"
    "\ud800-\udfff\ufeff\ufff9-\ufffb\ufffe\uffff]"
)


def escape(text: str, max_length: int = 2000) -> str:
    """Replace unsafe characters with escape sequences, and truncate to `max_length` characters."""
    text = _UNSAFE_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)
    half = max_length // 2  # keep both ends, where long ids and paths tend to differ
    return text if len(text) <= max_length else f"{text[:half]}…{text[1 - half :]}"
