"""The call pipeline, waiting and background upkeep."""
