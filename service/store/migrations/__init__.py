"""Alembic migrations. Each revision is a version of the stored format."""
