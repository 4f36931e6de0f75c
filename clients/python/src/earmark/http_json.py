"""The HTTP API's JSON: ProtoJSON, but with short enum names, and with `Json` and `StringList` unwrapped."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from protobuf import (
    DescEnum,
    DescEnumValue,
    DescFieldValueEnum,
    DescFieldValueList,
    DescFieldValueMessage,
    DescMessage,
    Message,
    message_from_json_value,
    message_to_json_value,
)

from .types import Json, StringList

M = TypeVar("M", bound=Message[Any])
_Kind = DescMessage | DescEnum


def to_json(message: Message[Any], *, defaults: bool = True) -> dict[str, Any]:
    """A message as the HTTP API writes it. Without `defaults`, zeros and empty values are left out."""
    return dict(_outward(message.desc(), message_to_json_value(message, always_emit_implicit=defaults)))


def from_json(message_type: type[M], value: Any) -> M:
    """Skips the keys and enum values that a newer server may add."""
    return message_from_json_value(message_type, _inward(message_type.desc(), value), ignore_unknown_fields=True)


def _outward(kind: _Kind, value: Any) -> Any:
    if isinstance(kind, DescEnum):
        return next((_short_name(member) for member in kind.values if member.name == value), value)
    if kind is Json.desc():
        return json.loads(value.get("text") or "null")
    if kind is StringList.desc():
        return value.get("values", [])
    return _convert_fields(kind, value, _outward)


def _inward(kind: _Kind, value: Any) -> Any:
    if isinstance(kind, DescEnum):
        return next((member.name for member in kind.values if _short_name(member) == value), value)
    if kind is Json.desc():
        return {"text": json.dumps(value, ensure_ascii=False, separators=(",", ":"))}
    if kind is StringList.desc():
        return {"values": value}
    return _convert_fields(kind, value, _inward)


def _convert_fields(message: DescMessage, value: Any, convert: Callable[[_Kind, Any], Any]) -> Any:
    if not isinstance(value, dict):  # a timestamp
        return value
    converted = dict(value)
    for field in message.fields:
        if (name := field.json_name) not in value:
            continue
        match field.value:
            case DescFieldValueMessage(message=kind) | DescFieldValueEnum(enum=kind):
                converted[name] = convert(kind, value[name])
            case DescFieldValueList(element=DescMessage() | DescEnum() as kind):
                converted[name] = [convert(kind, item) for item in value[name]]
    return converted


def _short_name(member: DescEnumValue) -> str:
    return member.local_name.lower()
