"""The runs of a group's jobs. Each can start early, so that its reads travel with the writes of the one before it."""

from tieline.contract.limits import Limits
from tieline.store.clock import Clock
from tieline.store.postgres.pipeline import Pipeline
from tieline.store.postgres.queues import Group, Waiting
from tieline.store.postgres.rehearsal import Memory
from tieline.store.postgres.transaction import PostgresTransaction


class Lineup:
    def __init__(self, group: Group, pipeline: Pipeline, clock: Clock, limits: Limits, memory: Memory) -> None:
        self._group, self._pipeline, self._clock, self._limits, self._memory = group, pipeline, clock, limits, memory
        self.next_up: PostgresTransaction | None = None
        """The run of the group's upcoming job, if that has started early."""

    def take(self, waiting: Waiting) -> PostgresTransaction:
        """The run of the job whose turn has come."""
        tx, self.next_up = self.next_up or self._make(waiting), None
        return tx

    def _look_ahead(self, running: PostgresTransaction) -> None:
        if self.next_up is None and (upcoming := self._group.upcoming()):
            self.next_up = self._make(upcoming)
            self.next_up.follow(running, upcoming.job)

    def _make(self, waiting: Waiting) -> PostgresTransaction:
        return PostgresTransaction(
            self._pipeline,
            self._clock,
            self._limits,
            writable=waiting.writes,
            memory=None if waiting.attempts else self._memory,
            joins=None if waiting is self._group.jobs[0] else waiting.scope,
            look_ahead=self._look_ahead,
        )
