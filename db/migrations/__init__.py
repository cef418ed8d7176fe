"""Alembic migrations. Revisions are numbered 0001, 0002, ... so that they sort."""
