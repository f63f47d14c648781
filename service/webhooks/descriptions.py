"""Describing a webhook to its player, on pages and in mail."""

from engines.messages import Message, Text, join_texts
from service.store.models.queues import WebhookFormat, WebhookTopic
from service.store.models.webhooks import DeliveryOutcome, Webhook

FORMAT_LABELS: dict[WebhookFormat, Message] = {
    "discord": Message("webhook.format.discord", "Discord"),
    "slack": Message("webhook.format.slack", "Slack"),
    "ntfy": Message("webhook.format.ntfy", "ntfy"),
    "signed": Message("webhook.format.signed", "Signed webhook"),
}
TOPIC_LABELS: dict[WebhookTopic, Message] = {
    "turns": Message("webhook.topic.turns", "your turns"),
    "results": Message("webhook.topic.results", "results"),
    "rounds": Message("webhook.topic.rounds", "tournament rounds"),
}
_FAILURE_CAUSES: dict[DeliveryOutcome, Message] = {
    "timeout": Message("webhook.outcome.timeout", "The server did not answer in time."),
    "no_address": Message("webhook.outcome.no_address", "We found no public server at that address."),
    "tls_error": Message("webhook.outcome.tls_error", "The server's HTTPS or its certificate is not valid."),
    "connection_error": Message("webhook.outcome.connection_error", "The connection to the server failed."),
}


def describe_webhook(webhook: Webhook) -> Message:
    return Message("webhook.label", "Notice {number} ({host})", number=webhook.id, host=webhook.masked_host)


def describe_topics(topics: list[WebhookTopic]) -> Message:
    return Message("webhook.topics", "For {topics}.", topics=[TOPIC_LABELS[topic] for topic in topics])


def describe_failure(webhook: Webhook) -> Text:
    """Return the cause of the latest attempt's failure, or an empty string if it did not fail."""
    if not (webhook.last_outcome == "http_error" and (status := webhook.last_http_status)):
        return _FAILURE_CAUSES.get(webhook.last_outcome or "delivered", "")
    if 300 <= status < 400:
        return Message(
            "webhook.outcome.redirect", "The server answered with a redirect, which we never follow."
        )
    if status in (404, 410):
        return Message(
            "webhook.outcome.gone",
            "The server says that the address does not exist ({status}).",
            status=status,
        )
    return Message("webhook.outcome.http_error", "The server answered with status {status}.", status=status)


def describe_state(webhook: Webhook) -> Text:
    if webhook.last_attempt_at is None:
        return Message("webhook.state.unused", "Nothing has been sent yet.")
    if not (cause := describe_failure(webhook)):
        return Message("webhook.state.delivered", "Last delivered on {time}.", time=webhook.last_attempt_at)
    failure = Message("webhook.state.failed", "Failed on {time}.", time=webhook.last_attempt_at)
    disabled = Message("webhook.state.disabled", "It is off until a test succeeds.")
    return join_texts([failure, cause, disabled if webhook.disabled_at else ""])
