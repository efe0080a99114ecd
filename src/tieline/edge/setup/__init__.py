"""Connecting coding clients to Tieline: what goes into their files, and how those are edited."""
