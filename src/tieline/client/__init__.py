"""The client of the hub's HTTP API. Standard library only."""
