"""Everything between a player's mailbox or browser and the engines."""
