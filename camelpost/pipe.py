"""`camelpost receive`. Its output may reach the sender in a bounce, so it prints no log or traceback."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

import click

# Lazy, so that an import error is raised inside `receive_mail`, and defers the mail.
lazy from camelpost.bootstrap import open_existing_context
lazy from service.mail.inbound.intake import insert_mail
lazy from service.mail.inbound.message import MAX_MAIL_BYTES, InvalidEmailError
lazy from service.mail.inbound.mime.parser import parse_mime
lazy from service.settings import load_settings


def receive_mail(recipients: Sequence[str]) -> int:
    """Return the exit code: EX_TEMPFAIL for any internal error, since other codes bounce the mail."""
    try:
        try:
            mail = parse_mime(sys.stdin.buffer.read(MAX_MAIL_BYTES + 1), recipients)
        except InvalidEmailError as error:
            click.echo(error, err=True)
            return os.EX_DATAERR
        # Unless it is configured, structlog writes to standard output.
        with redirect_stdout(io.StringIO()):
            insert_mail(open_existing_context(load_settings()), mail, "pipe")
    except Exception as error:
        cause = type(error).__name__
        click.echo(
            f"Camelpost cannot store mail now ({cause}). Run 'camelpost doctor' for details.", err=True
        )
        return os.EX_TEMPFAIL
    return os.EX_OK
