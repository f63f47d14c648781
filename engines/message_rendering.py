"""Rendering messages in one reader's language, time zone and grammatical person."""

import functools
import string
from collections.abc import Sequence
from contextvars import ContextVar, Token
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from gettext import NullTranslations
from typing import Any, Literal

lazy from babel import Locale, dates, lists, numbers

from engines.message_catalogue import WEB_CONTEXT_SUFFIX, format_second_person_context, get_templates
from engines.message_languages import SOURCE_LANGUAGE
from engines.messages import BOUND_CODE, JOINED_CODE, UNTRANSLATED_CODE, Mention, Message, Parameter, Text
from engines.seats import substitute_names, who, whose

# British English has no comma before "and".
SOURCE_LOCALE = "en_GB"
_LIST_STYLES: dict[str, Literal["standard", "or"]] = {"": "standard", "or": "or"}
# Translators: Replaces {player} for the reader, in a sentence that has no "/you:" entry.
_SECOND_PERSON = Message("seat.second_person", "you")
_SECOND_PERSON_POSSESSIVE = Message("seat.second_person_possessive", "your")


@dataclass(frozen=True, slots=True)
class Renderer:
    translations: NullTranslations = field(default_factory=NullTranslations)
    locale: str = SOURCE_LOCALE
    time_zone: tzinfo = UTC
    # By seat. Without names, a mention is rendered as the placeholder of `engines.seats.who`.
    seat_names: Sequence[Text] = ()
    reader_seat: int | None = None
    # Selects the `web` template of a message that has one.
    is_web: bool = False

    @property
    def language(self) -> str:
        return SOURCE_LANGUAGE if self.locale == SOURCE_LOCALE else self.locale

    def bind_seats(self, seat_names: Sequence[Text], reader_seat: int | None) -> Renderer:
        return Renderer(self.translations, self.locale, self.time_zone, seat_names, reader_seat, self.is_web)

    def render(self, text: Text) -> str:
        # A turn mail calls this about 60 times, so the common cases avoid further method calls.
        if isinstance(text, str):
            return self._expand_placeholders(text)
        params: dict[str, Any] = text.params
        code, template = text.code, text.template
        if isinstance(template, str) and text.you is None and text.web is None:
            translation = self.translations.pgettext(code, template)
        elif code == JOINED_CODE:
            return str(params["separator"]).join([self.render(part) for part in params["parts"]])
        elif code == UNTRANSLATED_CODE:
            return self._expand_placeholders(params["text"])
        elif code == BOUND_CODE:
            reader_seat = next(iter(params["reader_seats"]), None)
            return self.bind_seats(params["seat_names"], reader_seat).render(params["text"])
        else:
            translation = self._translate_template(text)
        if not params and "{" not in translation and "}" not in translation:
            return translation
        output = ""
        for literal, name, format_spec in _parse_template(translation):
            output += literal
            if name is None:
                continue
            value = params[name]
            if format_spec:
                output += self._format_value(value, format_spec, output)
            elif type(value) is str:
                output += value
            elif type(value) is Message:
                output += self.render(value)
            elif type(value) is int:
                output += str(value)
            else:
                output += self._format_value(value, "", output)
        return output

    def _expand_placeholders(self, text: str) -> str:
        if "{" not in text or not self.seat_names:
            return text
        return substitute_names(
            text, [self._format_value(name) for name in self.seat_names], self.reader_seat
        )

    def _translate_template(self, message: Message) -> str:
        context = message.code
        template, you, web = (
            (message.template, message.you, message.web) if message.template else get_templates(context)
        )
        if web and self.is_web:
            context, template = context + WEB_CONTEXT_SUFFIX, web
        for name in you or ():
            if you and self._is_reader_mentioned(message.params.get(name)):
                context, template = format_second_person_context(context, name), you[name]
                break
        if isinstance(template, str):
            return self.translations.pgettext(context, template)
        count: Any = message.params["count"]
        return self.translations.npgettext(context, *template, count)

    def _is_reader_mentioned(self, value: Parameter | None) -> bool:
        if isinstance(value, (list, tuple)):
            return any(map(self._is_reader_mentioned, value))
        return isinstance(value, Mention) and value.seat == self.reader_seat

    def _format_value(
        self, value: Parameter, format_spec: str = "", preceding_text: str | None = None
    ) -> str:
        """`preceding_text` is the output so far, or None if `value` cannot start a sentence."""
        match value:
            case str():
                return format(value, format_spec)
            case Message() if format_spec == "possessive":
                return self._format_possessive(value)
            case Message():
                return format(self.render(value), format_spec)
            case Mention():
                return self._format_mention(value.seat, format_spec == "possessive", preceding_text)
            case list() | tuple():
                return self._format_list(value, format_spec, preceding_text)
            case datetime():
                return self._format_time(value, format_spec)
            case timedelta():
                return _format_duration(max(1, round(value.total_seconds() / 60)), self.locale)
        if format_spec == "number":
            return numbers.format_decimal(value, locale=_get_locale(self.locale))
        return format(value, format_spec)

    def _format_mention(self, seat: int, is_possessive: bool, preceding_text: str | None) -> str:
        if not self.seat_names:
            return whose(seat) if is_possessive else who(seat)
        if seat == self.reader_seat:
            pronoun = self.render(_SECOND_PERSON_POSSESSIVE if is_possessive else _SECOND_PERSON)
            starts_sentence = preceding_text is not None and (
                not preceding_text or preceding_text.endswith((". ", "\n"))
            )
            return pronoun.capitalize() if starts_sentence else pronoun
        name = self.seat_names[seat]
        return self._format_possessive(name) if is_possessive else self._format_value(name)

    def _format_possessive(self, name: Text) -> str:
        # Translators: Replaces {player:possessive}. A sentence may use {player} and a preposition instead.
        return self.render(Message("seat.possessive", "{name}'s", name=name))

    def _format_list(self, values: Sequence[Parameter], style: str, preceding_text: str | None) -> str:
        items = [
            value if type(value) is str else self._format_value(value, "", None if index else preceding_text)
            for index, value in enumerate(values)
        ]
        if style == "comma" or len(items) < 2:
            return ", ".join(items)
        return _join_list(tuple(items), style, self.locale)

    def _format_time(self, time: datetime, pattern: str) -> str:
        if pattern == "zone":
            if "/" not in (zone_name := str(self.time_zone)):
                return zone_name
            return self.render(Message("time.zone", "{city} time", city=_get_city(zone_name, self.locale)))
        if not pattern:
            # Translators: Reorder the CLDR pattern as your language does. {time:zone} is "Berlin time".
            return self.render(Message("time.full", "{time:EEE d MMM, HH:mm} {time:zone}", time=time))
        return _format_timestamp(int(time.timestamp()), pattern, self.time_zone, self.locale)


_active_renderer: ContextVar[Renderer] = ContextVar("active_renderer", default=Renderer())  # noqa: B039


def get_renderer() -> Renderer:
    """The renderer of `str(message)`: English and UTC, except within `use_renderer`."""
    return _active_renderer.get()


def use_renderer(renderer: Renderer) -> Token[Renderer]:
    """For a `with` statement around the rendering of one mail or page."""
    return _active_renderer.set(renderer)


@functools.cache
def _parse_template(template: str) -> list[tuple[str, str | None, str]]:
    return [(literal, name, spec or "") for literal, name, spec, _ in string.Formatter().parse(template)]


@functools.cache
def _get_locale(identifier: str) -> Locale:
    return Locale.parse(identifier)


@functools.lru_cache(maxsize=1024)
def _join_list(items: tuple[str, ...], style: str, locale: str) -> str:
    return lists.format_list(items, _LIST_STYLES[style], _get_locale(locale))


@functools.lru_cache(maxsize=256)
def _get_city(zone_name: str, locale: str) -> str:
    """Return the city of `zone_name` as `locale` spells it. English keeps the zone's own spelling."""
    names = _get_locale(locale).time_zones.get(zone_name, {}) if locale != SOURCE_LOCALE else {}
    return str(names.get("city", zone_name.rpartition("/")[2].replace("_", " ")))


@functools.lru_cache(maxsize=256)
def _format_timestamp(seconds: int, pattern: str, time_zone: tzinfo, locale: str) -> str:
    return dates.format_datetime(
        datetime.fromtimestamp(seconds, UTC), pattern, time_zone, _get_locale(locale)
    )


@functools.lru_cache(maxsize=256)
def _format_duration(minutes: int, locale: str) -> str:
    return dates.format_timedelta(timedelta(minutes=minutes), threshold=2, locale=_get_locale(locale))
