"""The table of players' webhooks, which pages and mail call notices."""

from datetime import datetime
from typing import Literal

from sqlmodel import Field

from service.store.columns import make_enum_field, make_json_field, make_timestamp_field
from service.store.models.base import Model
from service.store.models.queues import WebhookFormat, WebhookTopic

# "no_address": the host has no address that the guard allows. "http_error": any status but 2xx.
DeliveryOutcome = Literal["delivered", "http_error", "timeout", "no_address", "tls_error", "connection_error"]


class Webhook(Model, table=True):
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    player_id: int = Field(foreign_key="player.id", index=True)
    format: WebhookFormat = make_enum_field()
    # A credential, because it lets anyone post. Show `masked_host` instead.
    url: str = Field(repr=False)
    masked_host: str
    # The `whsec_` key of the format "signed". Otherwise empty.
    secret: str = Field(default="", repr=False)
    topics: list[WebhookTopic] = make_json_field()
    created_at: datetime = make_timestamp_field()

    last_attempt_at: datetime | None = make_timestamp_field(default=None)
    last_outcome: DeliveryOutcome | None = make_enum_field(default=None)
    last_http_status: int | None = None
    # Consecutive failures, and the end of their backoff. Tests count toward neither.
    failure_count: int = 0
    retry_at: datetime | None = make_timestamp_field(default=None)
    disabled_at: datetime | None = make_timestamp_field(default=None)
