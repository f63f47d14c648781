"""Adding, testing and removing a player's webhooks."""

import base64
import secrets
from typing import get_args

from engines.messages import Message, Text, join_texts
from service import commands as c
from service.accounts.rate_limits import HOUR, RateLimit, consume_quota
from service.errors import CommandError
from service.players.webhook_removal import delete_webhooks
from service.settings import Settings
from service.store.models.players import Player
from service.store.models.queues import WebhookTopic
from service.store.models.webhooks import Webhook
from service.unit_of_work import UnitOfWork
from service.webhooks.descriptions import describe_webhook
from service.webhooks.destinations import SECRET_PREFIX, Destination, check_secret, parse_destination
from service.webhooks.queueing import enqueue_delivery, list_webhooks

MAX_WEBHOOK_COUNT = 5
TESTS_PER_PLAYER = RateLimit("webhook-test", 20, HOUR)


def validate_addition(settings: Settings, command: c.AddWebhook) -> Destination:
    """Raises CommandError."""
    destination = parse_destination(settings, command.url, command.format)
    if command.topics == []:
        raise CommandError(Message("webhook.topic_required", "Choose at least one thing to be told of."))
    if command.secret:
        check_secret(command.secret)
    return destination


def handle_webhook_command(
    uow: UnitOfWork, player: Player, command: c.WebhookCommand, *, is_by_mail: bool
) -> Text:
    if isinstance(command, c.AddWebhook):
        return _add_webhook(uow, player, command, is_by_mail)
    webhook = _find_webhook(uow, player, command.webhook_id)
    label = describe_webhook(webhook)
    if isinstance(command, c.RemoveWebhook):
        delete_webhooks(uow, player, webhook.id)
        return Message("webhook.removed", "{notice} is removed.", notice=label)
    _consume_test_quota(uow, player)
    enqueue_delivery(uow, webhook, "test", uow.now, mails_failure=is_by_mail)
    return Message("webhook.test_queued", "{notice} is being sent a test.", notice=label)


def _add_webhook(uow: UnitOfWork, player: Player, command: c.AddWebhook, is_by_mail: bool) -> Text:
    """Adding a URL again updates its webhook."""
    url, webhook_format, masked_host = validate_addition(uow.settings, command)
    webhooks = list_webhooks(uow.session, player)
    existing = next((each for each in webhooks if each.url == url), None)
    if existing is None and len(webhooks) >= MAX_WEBHOOK_COUNT:
        raise CommandError(
            Message(
                "webhook.too_many",
                "You can have {maximum} notices. Remove one first.",
                maximum=MAX_WEBHOOK_COUNT,
            )
        )
    _consume_test_quota(uow, player)
    webhook = existing or Webhook(
        player_id=player.id,
        format=webhook_format,
        url=url,
        masked_host=masked_host,
        topics=[],
        created_at=uow.now,
    )
    webhook.format = command.format or webhook.format
    webhook.topics = [
        each for each in get_args(WebhookTopic) if command.topics is None or each in command.topics
    ]
    if webhook.format == "signed":
        webhook.secret = command.secret or webhook.secret or _generate_secret()
    else:
        webhook.secret = ""
    player.has_webhooks = True
    uow.session.add(webhook)
    uow.session.flush()
    enqueue_delivery(uow, webhook, "test", uow.now, mails_failure=is_by_mail)
    saved = Message(
        "webhook.saved", "{notice} is saved, and is being sent a test.", notice=describe_webhook(webhook)
    )
    if not (is_by_mail and webhook.secret and not command.secret):
        return saved
    secret_hint = Message(
        "webhook.secret_hint",
        "Its signing secret is on your account's page of notices. To choose your own, add the notice again "
        "with the secret after its address.",
    )
    return join_texts([saved, secret_hint])


def _generate_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def _consume_test_quota(uow: UnitOfWork, player: Player) -> None:
    if not consume_quota(uow, TESTS_PER_PLAYER, player.id):
        raise CommandError(
            Message(
                "webhook.too_many_tests",
                "You can add or test a notice {maximum} times an hour. Try again later.",
                maximum=TESTS_PER_PLAYER.max_count,
            )
        )


def _find_webhook(uow: UnitOfWork, player: Player, webhook_id: int | None) -> Webhook:
    """A `webhook_id` of None selects the player's only webhook."""
    webhooks = list_webhooks(uow.session, player)
    if not webhooks:
        raise CommandError(Message("webhook.none", "You have no notices."))
    matches = [each for each in webhooks if webhook_id in (None, each.id)]
    if len(matches) != 1:
        raise CommandError(
            Message(
                "webhook.not_found",
                "Give the number of one of your notices: {notices:or}.",
                notices=[describe_webhook(each) for each in webhooks],
            )
        )
    return matches[0]
