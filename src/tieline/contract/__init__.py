"""Commands, results, limits and refusals: what the hub and its clients agree on. Standard library only, no I/O."""
