"""Encodes Caravan's positions for the network of the expert and the review."""

import functools
from collections.abc import Sequence
from random import Random

import numpy as np

from engines.cards import evaluation, rules
from engines.cards.candidates import list_candidate_moves
from engines.cards.caravan import READY_TOTALS, Caravan, is_every_caravan_ready
from engines.cards.deck import FULL_DECK, JOKER
from engines.cards.features import CARD_BITS, build_features, pack_caravan, pack_cards
from engines.cards.rules import Move, State, View
from engines.network import Floats
from engines.value_model import SearchLimits, ValueModel, Values

_FULL_DECK_MASK = pack_cards(FULL_DECK)
_ENDGAME_CARD_COUNT, _PLAYOUT_CARD_COUNT = 10, 7
# Utilities by share of the win. A tie is worth little more than a loss, or the bot would settle for ties.
_UTILITIES = {0: 0.15, 0.5: 0.3, 1: 1}


class CardsValueModel(ValueModel[State, View, Move]):
    predicts_weaker_play = True

    def list_moves(self, state: State) -> Sequence[Move]:
        return list_candidate_moves(state)

    def encode_moves(
        self, states: Sequence[State], move_lists: Sequence[Sequence[Move]]
    ) -> tuple[Floats, dict[int, State]]:
        packed_caravans, counters, card_bits, final_states = list[bytes](), list[int](), list[int](), {}
        for state, moves in zip(states, move_lists, strict=True):
            public, seat = state.public, state.public.mover or 0
            caravans, cards_left = public.caravans, public.cards_left
            unseen = _FULL_DECK_MASK - pack_cards(public.played[1 - seat])
            counters += (seat, pack_cards(state.hands[seat]), pack_cards(state.piles[seat]), unseen)
            counters += (cards_left[seat], cards_left[1 - seat], public.decisive, public.turn_count)
            packed_before = list(map(pack_caravan, caravans))
            unready_count = sum([caravan.total not in READY_TOTALS for caravan in caravans])
            for move in moves:
                if move.card == JOKER and move.action == "attach":
                    after = rules.apply_to_caravans(caravans, move)
                    packed_caravans += map(pack_caravan, after)
                    is_every_ready = is_every_caravan_ready(after)
                else:
                    caravan = caravans[move.caravan_index]
                    packed_caravans += packed_before
                    packed_caravans[move.caravan_index - 6], change = _encode_result(caravan, move)
                    is_every_ready = change == unready_count
                if is_every_ready or (move.card and sum(cards_left) == 1):
                    final_states[len(card_bits)] = rules.apply_move(state, move)
                card_bits.append(CARD_BITS.get(move.card, 0))
        table = (
            np.array(counters).reshape(len(states), -1).T.repeat([len(moves) for moves in move_lists], axis=1)
        )
        return build_features(b"".join(packed_caravans), table, np.array(card_bits)), final_states

    def get_search_limits(self, view: View) -> SearchLimits:
        """With few cards left the network is unreliable, and long rollouts come near the exact result."""
        card_count = view.public.cards_left[view.seat or 0]
        if card_count > _ENDGAME_CARD_COUNT:
            return SearchLimits(rollout_length=1)
        # The last cards are played out. Otherwise the bot would disband a caravan that it cannot rebuild.
        length = 2 * card_count if card_count <= _PLAYOUT_CARD_COUNT else 3
        return SearchLimits(candidate_count=12, max_utility_loss=0.3, rollout_length=max(length, 1))

    def sample_state(self, view: View, rng: Random) -> State:
        """Players keep jacks, kings and jokers, so the opponent's discards are taken from its other cards."""
        public, opponent = view.public, 1 - (view.seat or 0)
        state = self.game.imagine(view, rng)
        if public.is_opening:
            return state
        hand, discards = state.hands[opponent], list(FULL_DECK)
        for card in (*public.played[opponent], *hand, *state.piles[opponent]):
            discards.remove(card)
        # A smaller deck lacks cards that were never drawn. There is at most one discard per turn.
        max_count = max(0, public.turn_count // 2 - len(public.played[opponent]))
        drawn = [*hand, *rng.sample(discards, min(len(discards), max_count))]
        hand = tuple(sorted(drawn, key=lambda card: card not in evaluation.RESERVE_VALUES)[: len(hand)])
        return state._replace(hands=(view.hand, hand) if opponent else (hand, view.hand))

    def get_final_values(self, state: State, seat: int) -> Values:
        """Running out of cards has less utility than a loss, so stalling gains nothing."""
        if not rules.is_scored(state.public):
            return 0, 0.5
        win = evaluation.evaluate_state(state, seat)
        return _UTILITIES[win], win


@functools.lru_cache(maxsize=1 << 13)
def _encode_result(caravan: Caravan, move: Move) -> tuple[bytes, int]:
    """Return the packed `caravan` after `move`, which plays no joker, and the change in its readiness."""
    [after] = rules.apply_to_caravans((caravan,), Move(move.action, move.card, 0, move.stack_index))
    return pack_caravan(after), (after.total in READY_TOTALS) - (caravan.total in READY_TOTALS)
