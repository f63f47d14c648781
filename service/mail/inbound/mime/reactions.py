"""Detecting the mail that Gmail and Outlook send for an emoji reaction."""

from service.mail.inbound.message import InboundEmail
from service.mail.inbound.text.free_text import is_free_text
from service.mail.inbound.text.lexicon import list_languages, load_phrases, split_tokens
lazy from service.mail.inbound.text.authored_text import extract_body_lines

GMAIL_REACTION_TYPE = "text/vnd.google.email-reaction+json"
_MAX_LINE_LENGTH = 200


def is_reaction(mail: InboundEmail) -> bool:
    """Outlook sets no known header. Its only text is an emoji, a name and a translated phrase."""
    if mail.has_reaction_part:
        return True
    lines, _ = extract_body_lines(mail.text, mail.html)
    # In HTML, the emoji's description may be on a line of its own.
    for index, line in enumerate(lines[:2]):
        if line.endswith(":") and len(line) <= _MAX_LINE_LENGTH and not is_free_text(line):
            tokens = split_tokens(line)
            if any(load_phrases(language, "reactions").has_match(tokens) for language in list_languages()):
                return index == 0 or " " not in lines[0]
    return False
