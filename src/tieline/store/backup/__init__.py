"""Backups: one file that holds a hub's tables and files, the same whichever database they came from."""
