"""The typed commands that both mail and pages produce, and their result."""

from collections.abc import Iterable
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from engines.messages import Text
from service.store.models.games import ActionSource
from service.store.models.queues import WebhookFormat, WebhookTopic

DEFAULT_TURN_HOURS = 72
Topic = Literal[
    "help",
    "rules",
    "games",
    "data",
    "tokens",
    "lobby",
    "leaderboard",
    "players",
    "rating",
    "history",
    "standings",
    "notices",
]
# By field name, the JSON key in queued rows and confirmations, which is fixed since format 0001.
_STORED_KEYS = {
    "source_text": "said",
    "line_groups": "runs",
    "client_ip": "client",
    "problem_categories": "causes",
    "move_events": "played",
    "partial_turn": "so_far",
    "requested_topics": "shows",
    "is_board_requested": "wants_board",
    "changed_state": "changed_something",
}


class _StoredModel(BaseModel):
    model_config = ConfigDict(
        alias_generator=lambda name: _STORED_KEYS.get(name, name),
        validate_by_name=True,
        serialize_by_alias=True,
        # A short command such as `camelpost new` uses only a few of these schemas.
        defer_build=True,
    )


class BaseCommand(_StoredModel):
    model_config = ConfigDict(frozen=True)

    # The command only sends mail to the player, so it needs no authentication.
    is_read_only: ClassVar[bool] = False
    # The command is hard to reverse, so a reply token alone does not authorise it.
    requires_confirmation: ClassVar[bool] = False

    # The line that the command was parsed from, which a confirmation request quotes.
    source_text: str = ""


class Play(BaseCommand):
    verb: Literal["play"] = "play"
    # Lines of notation or of description terms, grouped by adjacency in the mail.
    line_groups: list[list[str]]
    # The move was read from a sentence or a description, not from bare notation.
    is_interpreted: bool = False


class Board(BaseCommand):
    verb: Literal["board"] = "board"
    is_read_only = True
    # None means the batch's game.
    game_id: int | None = None


class Say(BaseCommand):
    verb: Literal["say"] = "say"
    text: str


class SmallTalk(BaseCommand):
    """Prose that was not marked as chat. It is offered back to its writer, and never sent unasked."""

    verb: Literal["small_talk"] = "small_talk"
    is_read_only = True
    text: str


class AnswerOffer(BaseCommand):
    """Answers a response that suggested a turn, or offered to send small talk as chat."""

    verb: Literal["answer_offer"] = "answer_offer"
    is_affirmative: bool


class Note(BaseCommand):
    """Appends a line to the private note. An empty `text` clears it."""

    verb: Literal["note"] = "note"
    text: str


class Plan(BaseCommand):
    """Sets the move for the next turn. An empty `text` clears it."""

    verb: Literal["plan"] = "plan"
    text: str


class Undo(BaseCommand):
    verb: Literal["undo"] = "undo"


class Nudge(BaseCommand):
    verb: Literal["nudge"] = "nudge"


class Draw(BaseCommand):
    verb: Literal["draw"] = "draw"
    is_withdrawal: bool = False


class Resign(BaseCommand):
    """Before the start, this releases the seat, or cancels the game if the player is its host."""

    verb: Literal["resign"] = "resign"
    requires_confirmation = True


class Rematch(BaseCommand):
    verb: Literal["rematch"] = "rematch"


class Start(BaseCommand):
    verb: Literal["start"] = "start"
    with_bots: bool = False


class SeatSpec(BaseModel):
    """A seat's occupant: a person by `address` or `member_name`, a bot by level, or else an open seat."""

    model_config = ConfigDict(frozen=True)

    address: str = ""
    name: str = ""
    member_name: str = ""
    bot: str | None = None
    # An outside bot's `Player.bot_name`. Like a person, it is invited.
    bot_name: str = ""


class Invite(BaseCommand):
    """Fills open seats."""

    verb: Literal["invite"] = "invite"
    guests: list[SeatSpec]


class Withdraw(BaseCommand):
    verb: Literal["withdraw"] = "withdraw"
    # The seat's `invited_as`.
    guest: str


class SetRelation(BaseCommand):
    """Mutes or blocks a player, given by `other_id` or by their `name` in the batch's game."""

    verb: Literal["relate"] = "relate"
    kind: Literal["muted", "blocked"]
    on: bool = True
    name: str = ""
    other_id: int | None = None


class NewGame(BaseCommand):
    verb: Literal["new"] = "new"
    game: str
    # Excludes the host.
    guests: list[SeatSpec]
    options: list[str] = []
    turn_hours: int | None = DEFAULT_TURN_HOURS
    strict: bool = False
    public: bool = False
    in_lobby: bool = False
    teaching: bool = False


class Join(BaseCommand):
    """Takes an open seat. With no `by_link`, the game must be in the lobby."""

    verb: Literal["join"] = "join"
    game_id: int
    by_link: bool = False


class Review(BaseCommand):
    verb: Literal["review"] = "review"
    # None means the batch's game.
    game_id: int | None = None


class Retry(BaseCommand):
    """Starts a game against bots from the position before the move `step` of an ended game."""

    verb: Literal["retry"] = "retry"
    step: int
    # None means the batch's game.
    game_id: int | None = None


class Show(BaseCommand):
    verb: Literal["show"] = "show"
    is_read_only = True
    topic: Topic
    # A game's key. Empty means the batch's game for `rules`, and every game for `leaderboard`.
    game: str = ""
    # For `rating` and `history`: a member's name. Empty means the player.
    name: str = ""
    page: int = 1


class SetPreference(BaseCommand):
    verb: Literal["set"] = "set"
    key: str
    value: str


class Contact(BaseCommand):
    """A message for the club's admins."""

    verb: Literal["contact"] = "contact"
    text: str
    # It is prose that had no `contact` before it.
    is_implicit: bool = False
    # False if only the From header identifies the sender.
    is_verified: bool = True


class LeaveTournament(BaseCommand):
    verb: Literal["leave_tournament"] = "leave_tournament"
    requires_confirmation = True
    # None means the tournament of the batch's game, or else the player's only one.
    tournament_id: int | None = None
    # For the confirmation's text.
    tournament_name: str = ""


class Away(BaseCommand):
    verb: Literal["away"] = "away"
    days: int


class Back(BaseCommand):
    verb: Literal["back"] = "back"


class Stop(BaseCommand):
    verb: Literal["stop"] = "stop"


class Resume(BaseCommand):
    verb: Literal["resume"] = "resume"


class ChangeAddress(BaseCommand):
    verb: Literal["address"] = "address"
    requires_confirmation = True
    change: Literal["add", "remove", "use"]
    address: str


class SignOutEverywhere(BaseCommand):
    verb: Literal["signout"] = "signout"
    requires_confirmation = True


class RevokeToken(BaseCommand):
    verb: Literal["revoke_token"] = "revoke_token"
    requires_confirmation = True
    # None revokes every API token of the player.
    token_id: int | None = None


class AddWebhook(BaseCommand):
    verb: Literal["add_notice"] = "add_notice"
    requires_confirmation = True
    url: str = Field(repr=False)
    # None detects the format from `url`.
    format: WebhookFormat | None = None
    # None means all.
    topics: list[WebhookTopic] | None = None
    # For the format "signed". If empty, one is generated.
    secret: str = Field(default="", repr=False)


class SendWebhookTest(BaseCommand):
    verb: Literal["test_notice"] = "test_notice"
    # None selects the player's only webhook.
    webhook_id: int | None = None


class RemoveWebhook(BaseCommand):
    verb: Literal["remove_notice"] = "remove_notice"
    requires_confirmation = True
    webhook_id: int | None = None


class DeleteAccount(BaseCommand):
    verb: Literal["delete"] = "delete"
    requires_confirmation = True


class Answer(BaseCommand):
    """Answers the confirmation `request_id`. `always` also adds the sender; `block` disables invitations."""

    verb: Literal["answer"] = "answer"
    choice: Literal["yes", "no", "always", "block"]

    @property
    def is_affirmative(self) -> bool:
        return self.choice in ("yes", "always")


class Unrecognized(BaseCommand):
    """Mail that could not be parsed. Executing it reports `cause` to the player."""

    verb: Literal["unclear"] = "unclear"
    is_read_only = True
    cause: Text
    # Text that may have been meant as a move, from which a legal turn is suggested.
    guesses: list[str] = []


# These require a seat in the batch's game.
GameCommand = (
    Play | Board | Say | Note | Plan | Undo | Nudge | Draw | Resign | Rematch | Start | Invite | Withdraw
    | SmallTalk | AnswerOffer
)  # fmt: skip


class GameLines(BaseCommand):
    """The lines of a reply that start with one game's id. They run as a batch for that game at `turn`."""

    verb: Literal["game_lines"] = "game_lines"
    game_id: int
    turn: int
    commands: list[Annotated[GameCommand | Unrecognized, Field(discriminator="verb")]]


WebhookCommand = AddWebhook | SendWebhookTest | RemoveWebhook
AccountCommand = (
    WebhookCommand | Review | Retry
    | SetRelation | NewGame | Join | Show | SetPreference | Away | Back | Stop | Resume | ChangeAddress
    | RevokeToken | SignOutEverywhere | DeleteAccount | Answer | Unrecognized | Contact | LeaveTournament
)  # fmt: skip
Command = Annotated[GameCommand | AccountCommand | GameLines, Field(discriminator="verb")]


def find_move(commands: Iterable[Command]) -> Play | None:
    return next((command for command in commands if isinstance(command, Play)), None)


class CommandBatch(_StoredModel):
    """Commands from a sender who is authenticated as `player_id`."""

    player_id: int
    commands: list[Command]
    via: ActionSource = "link"
    game_id: int | None = None
    # The turn number that a move is meant for.
    turn: int = 0
    request_id: int | None = None
    # The outbox row of the mail that a reply answers, if its headers name one.
    replied_mail_id: int | None = None
    # Whether commands with `requires_confirmation` may run.
    confirmed: bool = False
    # The client's IP address, for rate limits.
    client_ip: str = ""
    # From a mail's From and Date, for a player who has no name or zone yet.
    sender_name: str = ""
    utc_offset: int | None = None


class CommandResult(_StoredModel):
    """The outcome of a `CommandBatch`."""

    notes: list[Text] = Field(default_factory=list)
    problems: list[Text] = Field(default_factory=list)
    # The category of each problem, for the operator, who must not see text that names a card.
    problem_categories: list[str] = Field(default_factory=list)
    # The events of the move, if one was played.
    move_events: list[Text] = Field(default_factory=list)
    # The legal prefix of a turn that was rejected as incomplete.
    partial_turn: str = ""
    # The move was not sent as one turn of bare notation, so `receipts auto` confirms it.
    is_interpreted: bool = False
    # The offer that the response makes. See service.handlers.offers.
    offer_id: int | None = None
    requested_topics: list[Show] = Field(default_factory=list)
    is_board_requested: bool = False
    # The batch had `GameLines`, and each text names its game.
    is_multi_game: bool = False
    # A later mail answers the batch, so it gets no response now.
    is_response_deferred: bool = False
    changed_state: bool = False
    # The game that the batch referred to, created or joined.
    game_id: int | None = None
