"""Builds the source catalogue from the code and templates. `make messages` runs it."""

import ast
import io
import string
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from babel.messages import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import write_po

from engines.message_catalogue import SOURCE_CATALOGUE, WEB_CONTEXT_SUFFIX, format_second_person_context
from engines.messages import Template

_PROJECT_ROOT = Path(__file__).parents[2]
_PYTHON_PACKAGES = ("engines", "service")
_COMMENT_TAG = "Translators:"
_MAX_EXPRESSION_LENGTH = 60
_JINJA_OPTIONS = {"trimmed": "true", "newstyle_gettext": "true", "silent": "false"}


def build_source_catalogue(root: Path = _PROJECT_ROOT) -> bytes:
    """The content of messages.pot. It has no dates or line numbers, so most edits leave it unchanged."""
    return _build_catalogue(root, [root / package for package in _PYTHON_PACKAGES], root / "templates")


def build_package_catalogue(package_directory: Path) -> bytes:
    """The content of a game package's locale/messages.pot."""
    return _build_catalogue(package_directory, [package_directory], package_directory)


def _build_catalogue(root: Path, python_directories: Iterable[Path], template_directory: Path) -> bytes:
    """Entries are in source order, so that a translator sees those of one mail or page together."""
    templates: dict[str, Template] = {}
    catalogue = Catalog(project="Camelpost")
    for path in sorted(path for directory in python_directories for path in directory.rglob("*.py")):
        locations = [(path.relative_to(root).as_posix(), 0)]
        for context, template, comments in _extract_from_python(path):
            if templates.setdefault(context, template) != template:
                raise ValueError(f"{path}: the code {context!r} already has another template.")
            catalogue.add(template, locations=locations, auto_comments=comments, context=context)
    for path in sorted(path for path in template_directory.rglob("*") if path.suffix in (".html", ".txt")):
        locations = [(path.relative_to(root).as_posix(), 0)]
        for _, text, comments, jinja_context in extract_from_file(
            "jinja2", path, comment_tags=[_COMMENT_TAG], options=_JINJA_OPTIONS, strip_comment_tags=True
        ):
            catalogue.add(text, locations=locations, auto_comments=comments, context=jinja_context)
    output = io.BytesIO()
    write_po(output, catalogue, width=0, omit_header=True, include_lineno=False)
    return b'msgid ""\nmsgstr "Content-Type: text/plain; charset=utf-8\\n"\n\n' + output.getvalue()


def _extract_from_python(path: Path) -> Iterator[tuple[str, Template, list[str]]]:
    """Yield the context, template and comments of each entry."""
    source = path.read_text("utf-8-sig")
    if "Message(" not in source:
        return
    lines = ["", *source.split("\n")]
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    for node in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        match node:
            case ast.Call(ast.Name("Message") | ast.Attribute(attr="Message"), [code, template], keywords):
                try:
                    entries = list(_read_call(code, template, {each.arg: each.value for each in keywords}))
                except ValueError as error:
                    raise ValueError(f"{path}:{node.lineno}: {error}") from None
                note = lines[node.lineno - 1].partition(f"# {_COMMENT_TAG} ")[2]
                for context, entry_template in entries:
                    comments = [note, _describe_parameters(keywords, entry_template)]
                    yield context, entry_template, list(filter(None, comments))


def _describe_parameters(keywords: list[ast.keyword], template: Template) -> str:
    """Return the expression of each placeholder in `template`, unless it only repeats the name."""
    expressions = {each.arg: ast.unparse(each.value) for each in keywords if f"{{{each.arg}" in str(template)}
    return "; ".join(
        f"{{{name}}} = {expression}"
        for name, expression in expressions.items()
        if expression != name and len(expression) <= _MAX_EXPRESSION_LENGTH
    )


def _read_call(
    code_node: ast.expr, template_node: ast.expr, keywords: dict[str | None, ast.expr]
) -> Iterator[tuple[str, Template]]:
    code = _read_literal(code_node)
    you = _read_literal(keywords["you"]) if "you" in keywords else {}
    templates = {code: _read_literal(template_node)}
    if "web" in keywords:
        templates[code + WEB_CONTEXT_SUFFIX] = _read_literal(keywords["web"])
    for name, template in (you if isinstance(you, dict) else {"player": you}).items():
        templates[format_second_person_context(code, name)] = template
    for context, template in templates.items():
        forms = [template] if isinstance(template, str) else [*template, "{count}"]
        names = {
            name for form in forms for _, name, _, _ in string.Formatter().parse(form) if name is not None
        }
        # With `**params`, the names are not known until the call runs.
        if None not in keywords and (missing := names - keywords.keys()):
            raise ValueError(f"the message {code!r} lacks the parameters {sorted(missing)}.")
        yield context, template


def _read_literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise ValueError("a message's code and templates must be literals.") from None


if __name__ == "__main__":
    Path(str(SOURCE_CATALOGUE)).write_bytes(build_source_catalogue())
