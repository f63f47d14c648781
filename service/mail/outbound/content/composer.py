"""Renders outbox rows as emails, from the database's state at send time."""

from collections.abc import Sequence
from datetime import datetime
from email.utils import format_datetime
from urllib.parse import quote

from sqlmodel import Session, col, select

from engines.message_languages import format_language_tag
from engines.message_rendering import get_renderer, use_renderer
from engines.messages import Message
from service.accounts.renderers import create_renderer
from service.context import AppContext
from service.games.core.aggregate import RESULT_TOKEN_LIFETIME, GameAggregate, load_games
from service.games.core.clocks import compute_time_credit
from service.games.queries.listings import build_listing_claims
from service.mail.outbound.content import club_mail, content_builders
from service.mail.outbound.content.confirmations import build_confirmation_content
from service.mail.outbound.content.models import Button, EmailContent, OutboxPayload
from service.mail.outbound.content.recipient import RecipientContext
from service.mail.outbound.content.rendering import render_html, render_text
from service.mail.outbound.content.review import build_review_content
from service.mail.outbound.content.tournaments import add_tournament_content
from service.mail.outbound.mime import OutgoingEmail
from service.mail.providers.registry import PROVIDERS
from service.rendering import to_png
from service.reviews.requests import find_review_row, load_review
from service.settings import DEMO_DOMAIN
from service.store.models.games import Seat
from service.store.models.players import PendingConfirmation, Player
from service.store.models.queues import MailKind, OutboxRow
from service.tokens import Purpose, TokenClaims

MAIL_SUPPRESSED_DETAIL = "The player's mail is stopped."
_UNSUBSCRIBE_LABEL = Message("mail.button.unsubscribe", "Stop all mail")
_COMMON_HEADERS = {
    "X-Auto-Response-Suppress": "All",
    # Outlook hides its reaction buttons, which would send a mail with no move in it.
    "x-ms-reactions": "disallow",
    **{name: value for provider in PROVIDERS for name, value in provider.RELAY_HEADERS.items()},
}


class ObsoleteEmailError(Exception):
    """The row must not be sent. The exception's text is the reason, for the operator."""


class EmailComposer:
    """Loads the games and players of all `rows` in at most two queries."""

    def __init__(
        self, session: Session, context: AppContext, now: datetime, rows: Sequence[OutboxRow]
    ) -> None:
        self._session, self._context, self._links, self._now = session, context, context.links, now
        self._date = format_datetime(now)
        self._aggregates = load_games(session, {row.game_id for row in rows if row.game_id})
        self._players = {
            key: each for aggregate in self._aggregates.values() for key, each in aggregate.players.items()
        }
        if missing := {row.player_id for row in rows} - self._players.keys():
            found = session.exec(select(Player).where(col(Player.id).in_(missing)))
            self._players |= {player.id: player for player in found}

    def get_game_kind(self, row: OutboxRow) -> str:
        aggregate = self._aggregates.get(row.game_id or 0)
        return aggregate.game.kind if aggregate else ""

    def _find_game_and_seat(self, row: OutboxRow) -> tuple[GameAggregate | None, Seat | None]:
        aggregate = self._aggregates.get(row.game_id or 0)
        return aggregate, aggregate.find_seat(row.player_id or 0) if aggregate else None

    def compose_email(self, row: OutboxRow) -> OutgoingEmail:
        player, payload = self._players.get(row.player_id or 0), OutboxPayload.model_validate(row.data)
        if player and player.status == "active" and payload.is_suspension_notice:
            raise ObsoleteEmailError("The suspension was lifted.")
        if player is None or player.status != ("suspended" if payload.is_suspension_notice else "active"):
            raise ObsoleteEmailError("The account is suspended or deleted.")
        if player.mail_stop and not payload.bypasses_suppression:
            raise ObsoleteEmailError(MAIL_SUPPRESSED_DETAIL)
        aggregate, seat = self._find_game_and_seat(row)
        renderer = create_renderer(self._context, player)
        with use_renderer(aggregate.bind_renderer(renderer, seat) if aggregate else renderer):
            return self._render_email(row, payload, player, aggregate, seat)

    def _render_email(
        self,
        row: OutboxRow,
        payload: OutboxPayload,
        player: Player,
        aggregate: GameAggregate | None,
        seat: Seat | None,
    ) -> OutgoingEmail:
        if row.request_id:
            recipient_context, content = self._build_confirmation_content(row, payload, player, aggregate)
        elif row.kind in club_mail.CLUB_MAIL_KINDS:
            recipient_context, content = self._build_club_content(row, payload, player)
        elif row.kind == "review" and aggregate and seat:
            recipient_context, content = self._build_review_content(row, payload, player, aggregate, seat)
        elif aggregate and seat:
            recipient_context, content = self._build_game_content(row, payload, player, aggregate, seat)
        elif row.kind in content_builders.BOARD_MAIL_KINDS and not payload.is_response:
            raise ObsoleteEmailError("The player no longer has that seat.")
        else:
            kind = "answer" if row.kind in ("turn", "reminder") else row.kind
            recipient_context = self._build_recipient_context(
                row, player, self._build_account_claims(row, player), kind, payload, aggregate
            )
            content = content_builders.build_account_content(recipient_context, kind, payload)
        if payload.is_suspension_notice:
            content.accepts_replies, content.paragraphs, content.footer_links = False, [], []
        add_tournament_content(content, recipient_context, payload, aggregate)
        return self._build_email(row, payload, recipient_context, content)

    def _build_recipient_context(
        self,
        row: OutboxRow,
        player: Player,
        claims: TokenClaims,
        kind: MailKind,
        payload: OutboxPayload,
        aggregate: GameAggregate | None,
    ) -> RecipientContext:
        club_name = self._links.settings.club_name
        subject = str(content_builders.build_subject(kind, payload, aggregate, player) or club_name)
        recipient_context = RecipientContext(self._session, self._links, self._now, player, claims, subject)
        if payload.listed_turns:
            recipient_context.listed_turns = {each.game_id: each.turn for each in payload.listed_turns}
            recipient_context.listing_claims = build_listing_claims(row, player.id)
        return recipient_context

    def _build_account_claims(self, row: OutboxRow, player: Player) -> TokenClaims:
        # The admins run a tournament, so prose in a reply to its mail goes to them.
        purpose = Purpose.CORRESPONDENCE if row.data.get("tournament_id") else Purpose.ACCOUNT
        return TokenClaims(purpose, player.id, row.created_at.toordinal())

    def _build_club_content(
        self, row: OutboxRow, payload: OutboxPayload, player: Player
    ) -> tuple[RecipientContext, EmailContent]:
        claims = club_mail.build_claims(row, payload, player)
        recipient_context = self._build_recipient_context(row, player, claims, row.kind, payload, None)
        if (content := club_mail.build_club_content(recipient_context, row.kind, payload)) is None:
            raise ObsoleteEmailError("The member's message was deleted.")
        return recipient_context, content

    def _build_confirmation_content(
        self, row: OutboxRow, payload: OutboxPayload, player: Player, aggregate: GameAggregate | None
    ) -> tuple[RecipientContext, EmailContent]:
        confirmation = self._session.get(PendingConfirmation, row.request_id)
        if confirmation is None or not confirmation.is_open(self._now):
            raise ObsoleteEmailError("Its confirmation was answered, withdrawn or had expired.")
        payload.tournament_id = confirmation.data.get("tournament_id")
        confirmation_claims = TokenClaims(Purpose.REQUEST, player.id, confirmation.id)
        claims = self._build_account_claims(row, player) if row.kind == "signin" else confirmation_claims
        recipient_context = self._build_recipient_context(row, player, claims, row.kind, payload, aggregate)
        return recipient_context, build_confirmation_content(
            recipient_context, row.kind, payload, confirmation, aggregate
        )

    def _build_review_content(
        self, row: OutboxRow, payload: OutboxPayload, player: Player, aggregate: GameAggregate, seat: Seat
    ) -> tuple[RecipientContext, EmailContent]:
        game = aggregate.game
        if (review := load_review(find_review_row(self._session, game.id, player.id))) is None:
            raise ObsoleteEmailError("The review was pruned.")
        claims = TokenClaims(Purpose.TURN, player.id, game.id, game.turn)
        if game.ended_at and self._now - game.ended_at > RESULT_TOKEN_LIFETIME:
            claims = self._build_account_claims(row, player)
        recipient_context = self._build_recipient_context(row, player, claims, row.kind, payload, aggregate)
        return recipient_context, build_review_content(recipient_context, payload, aggregate, seat, review)

    def _build_game_content(
        self, row: OutboxRow, payload: OutboxPayload, player: Player, aggregate: GameAggregate, seat: Seat
    ) -> tuple[RecipientContext, EmailContent]:
        game, kind, turn = aggregate.game, row.kind, row.turn or 0
        if kind in ("turn", "reminder") and not aggregate.can_accept_move(seat, turn):
            if not payload.is_response:
                raise ObsoleteEmailError("The game had moved on.")
            kind = "answer"
        if payload.parked_mail_id:
            failed_row = self._session.get(OutboxRow, payload.parked_mail_id)
            if not (failed_row and failed_row.state == "parked" and aggregate.can_accept_move(seat, turn)):
                raise ObsoleteEmailError("The clock that it reports as stopped was no longer stopped.")
        # Only the token of a mail that shows the current position may authorise a move in it.
        displayed_turn = max(turn, game.prompted_turn) if kind in content_builders.BOARD_MAIL_KINDS else turn
        recipient_context = self._build_recipient_context(
            row,
            player,
            TokenClaims(Purpose.TURN, player.id, game.id, displayed_turn),
            kind,
            payload,
            aggregate,
        )
        recipient_context.delay = compute_time_credit(game, row, self._now)
        if displayed_turn != turn:
            payload.partial_turn = ""
        return recipient_context, content_builders.build_game_content(
            recipient_context, kind, payload, aggregate, seat
        )

    def _build_email(
        self,
        row: OutboxRow,
        payload: OutboxPayload,
        recipient_context: RecipientContext,
        content: EmailContent,
    ) -> OutgoingEmail:
        player, links, settings = recipient_context.player, self._links, self._links.settings
        recipient = row.address if row.request_id and row.address else player.address
        if recipient.endswith(f"@{DEMO_DOMAIN}") and not settings.practice:
            raise ObsoleteEmailError("The recipient is a demo player, whose address does not exist.")
        headers = {
            "Date": self._date,
            "Message-ID": links.build_message_id(recipient_context.token, row.id),
            "Reply-To": recipient_context.reply_address,
            "Auto-Submitted": "auto-replied"
            if payload.is_response and content.kind != "turn"
            else "auto-generated",
            "Content-Language": format_language_tag(get_renderer().language),
            "X-Camelpost-Kind": content.kind,
            **_COMMON_HEADERS,
        }
        reference = Message("mail.reference", "Mail {mail}", mail=row.id)
        if row.game_id:
            turn = (
                recipient_context.claims.turn
                if recipient_context.claims.purpose is Purpose.TURN
                else row.turn
            )
            thread_id = f"<game.{row.game_id}.{player.id}@{settings.domain}>"
            headers |= {"X-Camelpost-Game": str(row.game_id), "X-Camelpost-Turn": str(turn or 0)}
            headers |= {"In-Reply-To": thread_id, "References": thread_id}
            reference = Message(
                "mail.game_reference",
                "Game {game}, turn {turn}, mail {mail}",
                game=row.game_id,
                turn=turn or 0,
                mail=row.id,
            )
        if content.tournament_id:
            headers["X-Camelpost-Event"] = str(content.tournament_id)
        if payload.in_reply_to:
            parent_id = f"<{payload.in_reply_to}>"
            references = f"{headers.get('References', '')} {parent_id}".lstrip()
            headers |= {"In-Reply-To": parent_id, "References": references}
        if recipient == player.address:
            headers |= self._add_unsubscribe_link(player, content)
        club_mail.add_club_name(content, settings.club_name)
        scene = content.scene
        # Unique per row: some mail clients cache a thread's images by Content-ID.
        picture_id = f"board.{row.id}@{settings.domain}"
        return OutgoingEmail(
            sender_name=settings.club_name,
            sender=settings.address,
            recipient_name=player.name if recipient == player.address else "",
            recipient=recipient,
            subject=content.subject,
            text=render_text(content, reference),
            html=render_html(content, reference, picture_id) if player.rich_mail else None,
            picture=to_png(scene) if scene else None,
            picture_id=picture_id,
            extra_pictures=content.extra_pictures,
            headers=headers,
            data_file=content.data_file,
        )

    def _add_unsubscribe_link(self, player: Player, content: EmailContent) -> dict[str, str]:
        claims = TokenClaims(Purpose.UNSUBSCRIBE, player.id)
        if url := self._links.build_signed_url(claims, player):
            content.unsubscribe_button = Button(_UNSUBSCRIBE_LABEL, url)
            return {"List-Unsubscribe": f"<{url}>", "List-Unsubscribe-Post": "List-Unsubscribe=One-Click"}
        address = self._links.build_reply_address(self._links.create_reply_token(claims, player))
        mailto = f"mailto:{quote(address, safe='@')}?subject=stop"
        content.unsubscribe_button = Button(_UNSUBSCRIBE_LABEL, mailto=mailto, reply="stop")
        return {"List-Unsubscribe": f"<{mailto}>"}
