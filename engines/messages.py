"""Player-facing text as data: a code and parameters, rendered later for one reader. See docs/messages.md."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

lazy from pydantic_core import core_schema

lazy from engines import message_rendering

# An English template, or its singular and plural forms, selected by the parameter `count`.
type Template = str | tuple[str, str]
# A plain string is an untranslated message. It may contain `engines.seats.who` and `whose`.
type Text = Message | str
type Parameter = Text | Mention | int | float | datetime | timedelta | list[Any] | tuple[Any, ...]

# Its parameter `text` is rendered with its own `seat_names` and `reader_seats` (one or none).
BOUND_CODE = "bound"
JOINED_CODE = "joined"
UNTRANSLATED_CODE = "untranslated"


@dataclass(frozen=True, slots=True)
class Mention:
    """A seat as a parameter. It is rendered as the player's current name, or in the second person."""

    seat: int


class Message:
    """The templates are extracted into the catalogue. Only `code` and `params` are stored or compared.

    `you` is the template for the reader whom the parameter `player` mentions, or a mapping from parameter
    name to such a template. `web` is the template for pages and the API, if `template` says to reply.
    """

    __slots__ = ("code", "params", "template", "web", "you")

    def __init__(
        self,
        code: str,
        template: Template | None = None,
        /,
        *,
        you: Template | Mapping[str, Template] | None = None,
        web: Template | None = None,
        **params: Parameter,
    ) -> None:
        self.code, self.template, self.web, self.params = code, template, web, params
        self.you = {"player": you} if isinstance(you, (str, tuple)) else you

    def __str__(self) -> str:
        return message_rendering.get_renderer().render(self)

    def __format__(self, format_spec: str) -> str:
        return format(message_rendering.get_renderer().render(self), format_spec)

    def __repr__(self) -> str:
        return f"Message({self.code!r}, {self.params!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and self.code == other.code and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.code)

    def to_json(self) -> dict[str, Any]:
        return {"code": self.code, "params": {name: _dump_value(each) for name, each in self.params.items()}}

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        serializer = core_schema.plain_serializer_function_ser_schema(_dump_value, when_used="json")
        return core_schema.no_info_plain_validator_function(_validate_message, serialization=serializer)


class MessageError(Exception):
    """An error that is shown to a player. Nothing has changed when it is raised."""

    def __init__(self, message: Text) -> None:
        super().__init__(message)
        self.message = to_message(message)


def to_message(text: Text) -> Message:
    """Wrap a plain string, so that its seat placeholders are expanded when it is used as a parameter."""
    return text if isinstance(text, Message) else Message(UNTRANSLATED_CODE, text=text)


def join_texts(parts: Iterable[Text], separator: str = " ") -> Message:
    """Concatenate whole sentences or labels, skipping empty strings."""
    return Message(JOINED_CODE, parts=[to_message(part) for part in parts if part], separator=separator)


def load_text(stored: Text | Mapping[str, Any]) -> Text:
    """Read a value of a JSON column: the result of `Message.to_json`, or a plain string."""
    if isinstance(stored, (Message, str)):
        return stored
    return Message(stored["code"], **{name: _load_value(each) for name, each in stored["params"].items()})


def _validate_message(value: object) -> Message:
    if isinstance(value, Message | dict):
        return to_message(load_text(value))
    raise ValueError("expected a Message or its JSON form")


def _dump_value(value: Parameter) -> Any:
    match value:
        case Message():
            return value.to_json()
        case Mention():
            return {"seat": value.seat}
        case list() | tuple():
            return [_dump_value(item) for item in value]
        case datetime():
            return {"time": value.isoformat()}
        case timedelta():
            return {"seconds": value.total_seconds()}
    return value


def _load_value(stored: Any) -> Any:
    if isinstance(stored, (str, int)):
        return stored
    match stored:
        case {"seat": seat}:
            return Mention(seat)
        case {"code": _}:
            return load_text(stored)
        case list():
            return [_load_value(item) for item in stored]
        case {"time": time}:
            return datetime.fromisoformat(time)
        case {"seconds": seconds}:
            return timedelta(seconds=seconds)
    return stored
