"""Runs of any agent that speaks the Agent Client Protocol.

`program` is the runner's side. It starts `turn` below the run's supervisor, as it would any command, and `turn` starts
the agent. So the SDK, which is slow to load, stays out of the runner, and the agent's processes end as any run's do.
"""
