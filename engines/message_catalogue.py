"""The English templates by code, for messages that were loaded from storage without theirs."""

import functools
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

lazy from babel.messages.pofile import read_po

from engines.messages import Template
lazy from engines.packages import load_packages

LOCALE_DIRECTORY = Path(str(files("templates") / "locale"))
SOURCE_CATALOGUE_NAME = "messages.pot"
SOURCE_CATALOGUE = LOCALE_DIRECTORY / SOURCE_CATALOGUE_NAME
WEB_CONTEXT_SUFFIX = "/web"
_SECOND_PERSON_SEPARATOR = "/you:"


class Templates(NamedTuple):
    default: Template
    # By the name of the parameter that mentions the reader.
    second_person: Mapping[str, Template] | None = None
    web: Template | None = None


def format_second_person_context(code: str, parameter_name: str) -> str:
    """The gettext context of a second-person template. That of a default template is the code."""
    return f"{code}{_SECOND_PERSON_SEPARATOR}{parameter_name}"


def get_templates(code: str) -> Templates:
    """An unknown `code` is rendered as itself, so that it cannot make a mail or page fail."""
    if templates := load_source_catalogue(LOCALE_DIRECTORY).get(code):
        return templates
    catalogues = map(load_source_catalogue, list_locale_directories())
    return next((catalogue[code] for catalogue in catalogues if code in catalogue), Templates(code))


@functools.cache
def list_locale_directories() -> list[Path]:
    """Return templates/locale, then each game package's locale directory, in order of precedence."""
    directories = [package.locale_directory for package in load_packages().packages.values()]
    return [LOCALE_DIRECTORY, *(each for each in directories if (each / SOURCE_CATALOGUE_NAME).is_file())]


@functools.cache
def load_source_catalogue(locale_directory: Path) -> dict[str, Templates]:
    defaults: dict[str, Template] = {}
    second_person: dict[str, dict[str, Template]] = {}
    with (locale_directory / SOURCE_CATALOGUE_NAME).open("rb") as file:
        for entry in read_po(file):
            code, _, parameter_name = (entry.context or "").partition(_SECOND_PERSON_SEPARATOR)
            template = entry.id if isinstance(entry.id, str) else (entry.id[0], entry.id[1])
            if parameter_name:
                second_person.setdefault(code, {})[parameter_name] = template
            elif code:
                defaults[code] = template
    return {
        code: Templates(template, second_person.get(code), defaults.get(code + WEB_CONTEXT_SUFFIX))
        for code, template in defaults.items()
    }
