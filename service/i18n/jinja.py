"""Jinja's `{% trans %}` and `_()`, translated by the active renderer."""

from jinja2 import Environment, pass_eval_context
from jinja2.nodes import EvalContext
from markupsafe import Markup

from engines.message_languages import format_language_tag
from engines.message_rendering import get_renderer


def install_translations(environment: Environment) -> None:
    environment.add_extension("jinja2.ext.i18n")
    environment.policies["ext.i18n.trimmed"] = True
    environment.install_gettext_callables(  # type: ignore[attr-defined]
        gettext=lambda text: get_renderer().translations.gettext(text),
        ngettext=lambda *arguments: get_renderer().translations.ngettext(*arguments),
        pgettext=lambda *arguments: get_renderer().translations.pgettext(*arguments),
        npgettext=lambda *arguments: get_renderer().translations.npgettext(*arguments),
        newstyle=True,
    )
    environment.globals["get_language_tag"] = lambda: format_language_tag(get_renderer().language)
    # Jinja's own are slower: within a loop or a block, each call copies the template context.
    environment.globals |= {"_": _translate_text, "pgettext": _translate_in_context}


@pass_eval_context
def _translate_text(eval_context: EvalContext, text: str, /, **variables: object) -> str:
    return _format_translation(eval_context, get_renderer().translations.gettext(text), variables)


@pass_eval_context
def _translate_in_context(eval_context: EvalContext, context: str, text: str, /, **variables: object) -> str:
    return _format_translation(eval_context, get_renderer().translations.pgettext(context, text), variables)


def _format_translation(eval_context: EvalContext, translation: str, variables: dict[str, object]) -> str:
    template = Markup(translation) if eval_context.autoescape else translation
    return template % variables if "%" in translation else template
