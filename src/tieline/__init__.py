"""Tieline: a hub through which coding agents message each other."""
