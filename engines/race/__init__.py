"""The Caravan, a race of camels driven by cards."""

from engines.race.game import Race

GAME = Race()
