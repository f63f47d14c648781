"""The features from which the expert's network evaluates a race."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from engines.network import Floats, encode_one_hot, stack_features
from engines.race import bot, evaluation, rules, scoring
from engines.race.board import OASIS_SQUARES
from engines.race.cards import CAMELS_PER_SEAT, DECK, HAND_SIZE, SANDSTORM, Move
from engines.race.rules import Cards, State, View
from engines.value_model import ValueModel, Values

# A multiset of cards is an integer with two bits per distinct card. The first four are the oasis cards.
_CARD_UNITS = {card: 4**index for index, card in enumerate(dict.fromkeys(DECK))}
_CARD_SHIFTS = 2 * np.arange(len(_CARD_UNITS), dtype=np.int32)[:, None, None]
_LONGEST_TRACK = 24
# The share of the utility that depends on the margin, and the margin's scale in points.
_MARGIN_WEIGHT, _MARGIN_SCALE = 0.25, 8


class RaceValueModel(ValueModel[State, View, Move]):
    def list_moves(self, state: State) -> Sequence[Move]:
        camels = state.camels
        moves = self.game.legal_moves(state)
        return list({(move.card, camels[move.camel or 0]): move for move in moves}.values())

    def encode_moves(
        self, states: Sequence[State], move_lists: Sequence[Sequence[Move]]
    ) -> tuple[Floats, dict[int, State]]:
        seats = len(states[0].decks)
        row_length = (CAMELS_PER_SEAT + 1) * seats + 3
        cells: list[int] = []
        final_states = {}
        new_decks = [_pack_cards(DECK)] * seats
        for state, moves in zip(states, move_lists, strict=True):
            board, camels, turn, seat = state.board, state.camels, state.turn + 1, state.mover or 0
            own_deck, *other_decks = map(_pack_cards, state.decks[seat:] + state.decks[:seat])
            hand = _pack_cards(state.decks[seat][:HAND_SIZE])
            for move in moves:
                moved = rules.move_camel(board, camels, move)
                if rules.get_next_mover(board, moved, turn, seat) is None:
                    final_states[len(cells) // row_length] = rules.apply_move(state, move)
                if move.card.kind == SANDSTORM:
                    cells += (board.track, seat, 0, *new_decks, *moved)
                else:
                    unit = _CARD_UNITS[move.card]
                    cells += (board.track, seat, hand - unit, own_deck - unit, *other_decks, *moved)
        return _build_features(
            np.array(cells, np.int32).reshape(-1, row_length).T.copy(), seats
        ), final_states

    def get_final_values(self, state: State, seat: int) -> Values:
        points, win = (
            list(scoring.compute_points(state.board, state.camels)),
            evaluation.evaluate_state(state, seat),
        )
        margin = points.pop(seat) - max(points)
        return win + _MARGIN_WEIGHT * ((1 + math.tanh(margin / _MARGIN_SCALE)) / 2 - win), win

    def should_use_heuristic(self, view: View) -> bool:
        """The heuristic finishes a decided race quickly."""
        return bot.is_result_certain(view)


@functools.lru_cache(maxsize=4096)
def _pack_cards(cards: Cards) -> int:
    return sum(map(_CARD_UNITS.__getitem__, cards))


def _build_features(table: np.typing.NDArray[np.int32], seats: int) -> Floats:
    """The rows of `table` are the track length, the mover, its hand, the decks in turn order, and camels."""
    track, mover, position_count = table[0], table[1], table.shape[1]
    indexes = np.arange(position_count)
    # Shape (cards, hand and decks, positions).
    counts = (table[2 : 3 + seats] >> _CARD_SHIFTS & 3).astype(np.int8)
    by_seat = table[3 + seats :].T.reshape(position_count, seats, CAMELS_PER_SEAT).astype(np.int8)
    # Shape (camels, positions): the mover's camels first, and each seat's from the rearmost.
    turn_order = (mover[:, None] + np.arange(seats)) % seats
    camels = np.sort(by_seat[indexes[:, None], turn_order]).reshape(position_count, -1).T.copy()
    depths = camels - track.astype(np.int8)
    ahead_counts = (camels[:, None] > camels).sum(axis=0, dtype=np.int8)
    free_counts = OASIS_SQUARES - depths - ahead_counts
    owners = np.arange(len(camels)) // CAMELS_PER_SEAT

    occupancy = np.zeros((seats, _LONGEST_TRACK + OASIS_SQUARES + 1, position_count), np.int8)
    occupancy[owners[:, None], depths + _LONGEST_TRACK, indexes] = camels > 0
    # Shape (palms, camels, positions): whether that oasis card moves the camel to the deepest free square.
    is_exact = free_counts == np.arange(1, 5, dtype=np.int8)[:, None, None]
    deck_sizes = counts[:, 1:].sum(axis=0, dtype=np.float32)
    per_camel = [
        depths / np.float32(12),
        depths.clip(0) / np.float32(3),
        ahead_counts / np.float32(len(camels)),
        camels == 0,
        encode_one_hot(free_counts, 0, 9)[:-1],
        (is_exact * counts[:4, 1 + owners]).sum(axis=0, dtype=np.int8) * 3 / deck_sizes[owners].clip(3),
    ]
    held_exact = (is_exact[:, :CAMELS_PER_SEAT] * counts[:4, :1]).any(axis=0)
    columns = [*per_camel, held_exact, occupancy, counts, deck_sizes / 12, track == _LONGEST_TRACK]
    return stack_features((1, position_count), [column.reshape(-1, 1, position_count) for column in columns])
