"""Tables for the built-in mailbox and for reading an IMAP mailbox."""

from datetime import datetime

from sqlalchemy import BigInteger
from sqlmodel import Field

from service.store.columns import make_big_id_field, make_timestamp_field, map_stored_name
from service.store.models.base import Model


class MailboxItem(Model, table=True):
    """A mail in the built-in mailbox."""

    id: int = make_big_id_field(default=None, primary_key=True)
    address: str = Field(index=True)
    raw: bytes
    created_at: datetime = make_timestamp_field()


class ImapCursor(Model, table=True):
    """How far one IMAP folder has been read."""

    __tablename__ = "imap_cursor"
    account: str = Field(primary_key=True)
    mailbox_name: str = Field(primary_key=True, sa_column_kwargs=map_stored_name("folder", "mailbox_name"))
    uid_validity: int = Field(sa_type=BigInteger)
    # Every message up to this UID has been stored or declined.
    last_uid: int = Field(sa_type=BigInteger)
    # Mail that arrived earlier was handled, but may have no ImapDigest.
    tracked_since: datetime = make_timestamp_field()


class ImapDigest(Model, table=True):
    """The hash of a mail stored from IMAP. Never pruned, since the mail can get a new UID at any time."""

    __tablename__ = "imap_digest"
    digest: str = Field(primary_key=True)


class MailboxGrant(Model, table=True):
    """The OAuth grant of one mailbox login. Backups omit it."""

    __tablename__ = "mailbox_grant"
    username: str = Field(primary_key=True)
    provider: str
    ciphertext: str
    # No process may renew before this time: one is renewing, or the last attempt failed with `error`.
    locked_until: datetime = make_timestamp_field()
    error: str = ""
