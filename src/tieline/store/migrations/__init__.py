"""The Alembic history. A released revision is never edited; a change of schema is a new file in `versions/`."""
