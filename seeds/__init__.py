"""The data that games start from."""
