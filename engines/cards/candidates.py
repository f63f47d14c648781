"""The legal moves that the expert considers: about half, including any that readies the last caravan."""

import functools

from engines.cards import rules
from engines.cards.caravan import READY_TOTALS, Caravan, Caravans
from engines.cards.deck import ACE, JACK, JOKER, KING, QUEEN, RANK, SUIT, Card
from engines.cards.rules import Move, State

_MAX_TOTAL = READY_TOTALS[-1]
# A lighter caravan is not worth a face card, and disbanding it only passes the turn.
_MIN_TARGET_TOTAL = 11


def list_candidate_moves(state: State) -> list[Move]:
    public, seat = state.public, state.public.mover or 0
    caravans, hand = public.caravans, sorted(state.hands[seat])
    # A face card's suit matters too rarely to search.
    faces = {RANK[card]: card for card in hand if RANK[card] >= JACK}
    moves = [
        move
        for move in rules.list_legal_moves(public, tuple([card for card in hand if RANK[card] < JACK]))
        if _is_useful_number_move(move, caravans[move.caravan_index].total)
    ]
    if public.is_opening:
        return moves
    for card in faces.values():
        if card == JOKER:
            moves += _list_joker_moves(caravans, seat)
        else:
            for index, caravan in enumerate(caravans):
                moves += _list_face_moves(card, index, caravan, index // 3 == seat)
        moves.append(Move("discard", card))
    return moves


def _is_useful_number_move(move: Move, total: int) -> bool:
    if move.action == "disband":
        return total >= _MIN_TARGET_TOTAL and total != _MAX_TOTAL
    return move.action == "discard" or total + RANK[move.card] <= _MAX_TOTAL


@functools.lru_cache(maxsize=1 << 12)
def _list_face_moves(card: Card, index: int, caravan: Caravan, is_own: bool) -> list[Move]:
    """Return the useful plays of a jack, queen or king on the caravan at `index`."""
    if RANK[card] == QUEEN:
        # A queen has the same effect on every stack.
        return [Move("attach", card, index)] if caravan.direction and caravan.total < _MAX_TOTAL else []
    total, sign = caravan.total, 1 if RANK[card] == KING else -1
    stack_indexes = {total + sign * stack.value: at for at, stack in enumerate(caravan.stacks)}
    if is_own:
        is_useful = RANK[card] == KING or total > _MAX_TOTAL
        results = [result for result in stack_indexes if is_useful and result <= _MAX_TOTAL]
    else:
        # Readying an opposing caravan can end the game. Of the attacks, the largest is the hardest to repair.
        results = [result for result in stack_indexes if result in READY_TOTALS]
        if _MIN_TARGET_TOTAL <= total <= _MAX_TOTAL:
            largest = max(stack_indexes) if RANK[card] == KING else min(stack_indexes)
            if largest > _MAX_TOTAL or (RANK[card] == JACK and largest not in results):
                results.append(largest)
    return [Move("attach", card, index, stack_indexes[result]) for result in results]


def _list_joker_moves(caravans: Caravans, seat: int) -> list[Move]:
    """Return the jokers that remove a card from an opposing caravan, or from an overburdened one."""
    removable = [
        (index, stack.number)
        for index, caravan in enumerate(caravans)
        if caravan.total > (_MAX_TOTAL if index // 3 == seat else _MIN_TARGET_TOTAL - 1)
        for stack in caravan.stacks
    ]
    moves = []
    for index, caravan in enumerate(caravans):
        for stack_index, (target, _) in enumerate(caravan.stacks):
            keys = SUIT if RANK[target] == ACE else RANK
            for other in removable:
                if keys[other[1]] == keys[target] and other != (index, target):
                    moves.append(Move("attach", JOKER, index, stack_index))
                    break
    return moves
