"""Parses a JSON request body. Members are decoded separately, so their errors are independent."""

import codecs
import json
import re
import secrets
from collections.abc import Container
from contextlib import suppress
from typing import Any

import msgspec

from thresholdtrace.parsing.encodings import to_utf8
from thresholdtrace.parsing.json_text import (
    DistinctKey,
    InvalidJson,
    mark_duplicate_keys,
    parse_json,
    replace_nonstandard_tokens,
)
from thresholdtrace_schemas.errors import (
    DUPLICATE_KEY,
    MAX_ERROR_DETAILS,
    ErrorDetail,
    InvalidInput,
)
from thresholdtrace_schemas.records import ROW_TYPES, to_columns

_BATCH_SIZE = 4096
_MASK_PREFIX = secrets.token_hex(8).encode()
"""msgspec rejects nonstandard tokens, so each is masked as a string of this prefix and its hex."""
_MASKED_TOKEN = re.compile(rb'"%b([0-9a-f]*)"' % _MASK_PREFIX)

_MEMBER_DECODER = msgspec.json.Decoder(dict[DistinctKey, msgspec.Raw], dec_hook=DistinctKey)
_ITEM_DECODER = msgspec.json.Decoder(list[msgspec.Raw])
_ROW_DECODERS: list[msgspec.json.Decoder[Any]] = [
    msgspec.json.Decoder(list[row_type])  # type: ignore[valid-type]
    for row_type in ROW_TYPES
]


def parse_json_body(
    body: bytes, record_list_fields: Container[str], fields: Container[str] | None = None
) -> dict[str, Any]:
    """Return the members of `body`, decoding those named in `record_list_fields` as records.

    A duplicate key gets the value `DUPLICATE_KEY`, except within a record, where the last wins.
    NaN and 1e999 are preserved, so that their fields reject them with a pointer. A member not in
    `fields` is rejected by name, so its value, which may hold all the records, is not decoded.
    """

    def decode_member(name: str, raw: Any) -> Any:
        if raw is DUPLICATE_KEY:
            return raw
        if fields is not None and name not in fields:
            return True
        return decode_records(raw) if name in record_list_fields else _decode_value(raw)

    try:
        data = _get_utf8_buffer(body)
        try:
            members, decode_records = _split_members(data), _decode_records
        except msgspec.DecodeError:
            masked_data = replace_nonstandard_tokens(data, _mask_token)
            members, decode_records = _split_members(masked_data), _decode_records_in_batches
        return {
            name: decode_member(name, raw) for name, raw in mark_duplicate_keys(members).items()
        }
    except msgspec.DecodeError as error:
        reason = str(error).removeprefix("JSON is malformed: ").capitalize()
        raise InvalidJson(f"{reason}.") from None
    except UnicodeError:
        raise InvalidJson("It contains invalid UTF-8.") from None
    except RecursionError:
        raise InvalidJson("It is nested too deeply.") from None


def _get_utf8_buffer(body: bytes) -> Any:
    """Return `body` as UTF-8. Unlike `to_utf8`, never scan or copy a body that is already UTF-8."""
    encoding = json.detect_encoding(body)
    if encoding == "utf-8-sig":
        return memoryview(body)[len(codecs.BOM_UTF8) :]
    return body if encoding == "utf-8" else to_utf8(body, encoding)


def _mask_token(token: bytes) -> bytes:
    return b'"%b%b"' % (_MASK_PREFIX, token.hex().encode())


def _split_members(body: bytes | bytearray) -> list[tuple[str, msgspec.Raw]]:
    try:
        members = _MEMBER_DECODER.decode(body)
    except msgspec.ValidationError:
        msgspec.json.decode(body, type=msgspec.Raw)  # a syntax error takes precedence
        problem = "Expected an object, with the records as a field."
        raise InvalidInput(ErrorDetail("bad_value", problem)) from None
    return [(_decode_key(key.name), raw) for key, raw in members.items()]


def _decode_key(key: str) -> str:
    return _decode_value(f'"{key}"'.encode()) if key.startswith(_MASK_PREFIX.decode()) else key


def _decode_value(raw: bytes | msgspec.Raw, last_key_wins: bool = False) -> Any:
    data = _MASKED_TOKEN.sub(lambda match: bytes.fromhex(match[1].decode()), bytes(raw))
    return parse_json(data, last_key_wins)


def _decode_records(raw: msgspec.Raw) -> Any:
    for decoder in _ROW_DECODERS:
        with suppress(msgspec.ValidationError):
            rows = decoder.decode(raw)
            return rows and to_columns(rows)
    return _decode_records_in_batches(raw)


def _decode_records_in_batches(raw: msgspec.Raw) -> Any:
    """Decode valid batches of `raw` as row structs, and the others as dicts.

    msgspec stops at the first error, whereas the schema reports every error in the dicts.
    """
    try:
        items = _ITEM_DECODER.decode(raw)
    except msgspec.ValidationError:
        # An object is rejected regardless of its content, so skip decoding it.
        return {} if memoryview(raw)[0] == ord("{") else _decode_value(raw)
    records: list[Any] = []
    invalid_batch_count = 0
    while items and invalid_batch_count < MAX_ERROR_DETAILS:
        batch = _decode_batch(b"[%b]" % b",".join(items[:_BATCH_SIZE]))
        del items[:_BATCH_SIZE]
        records += batch
        invalid_batch_count += not isinstance(batch[0], ROW_TYPES[-1])
    return records


def _decode_batch(batch: bytes) -> Any:
    if _MASK_PREFIX not in batch:
        with suppress(msgspec.ValidationError):
            return _ROW_DECODERS[-1].decode(batch)
    records = _decode_value(batch, last_key_wins=True)
    with suppress(msgspec.ValidationError, UnicodeEncodeError):
        return msgspec.convert(records, _ROW_DECODERS[-1].type)
    return records
