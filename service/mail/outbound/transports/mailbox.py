"""The practice-mode transport, which stores mail in the built-in mailbox."""

from service.context import AppContext
from service.mail.outbound.transports.base import RelayUnavailableError, Transport
from service.store.database import TRANSIENT_DATABASE_ERRORS
from service.store.models.mailboxes import MailboxItem


class MailboxTransport(Transport):
    def __init__(self, context: AppContext) -> None:
        self._context = context

    def send_message(self, sender: str, recipient: str, message: bytes) -> str:
        try:
            with self._context.database.begin_concurrent() as session:
                session.add(MailboxItem(address=recipient, raw=message, created_at=self._context.clock()))
        except TRANSIENT_DATABASE_ERRORS as error:
            raise RelayUnavailableError("The built-in mailbox cannot be written to.") from error
        return "Put in the built-in mailbox."

    def close(self) -> None:
        """It holds no connection."""
