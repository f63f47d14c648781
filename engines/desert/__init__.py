"""Through the Desert, for two to five players."""

from engines.desert.game import Desert

GAME = Desert()
