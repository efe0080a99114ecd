"""The human's queue and their Gate."""

from tieline.contract.gate import ApproveGate, BlockGate, ListGate, SetGate
from tieline.contract.humans import Answer, NotifyHuman, Questions
from tieline.core.gate import admission
from tieline.core.humans import answers, gate_decisions, questions
from tieline.core.sessions.lifecycle import SessionUse
from tieline.service.hub import Hub
from tieline.service.operation import Effect, Operation, Role
from tieline.service.scheduler import PeriodicTask, sweep

OPERATIONS: list[Operation[Hub]] = [
    Operation(NotifyHuman, questions.notify, who=Role.AGENT, effect=Effect.WRITES_ONCE),
    Operation(Questions, questions.questions, who=Role.HUMAN, session=SessionUse.NONE, effect=Effect.SCANS),
    Operation(Answer, answers.answer, who=Role.HUMAN, effect=Effect.WRITES_ONCE),
    Operation(ListGate, gate_decisions.list_gate, who=Role.HUMAN, session=SessionUse.NONE),
    Operation(ApproveGate, gate_decisions.approve, who=Role.HUMAN, session=SessionUse.NONE, effect=Effect.WRITES_ONCE),
    Operation(BlockGate, gate_decisions.block, who=Role.HUMAN, session=SessionUse.NONE, effect=Effect.WRITES_ONCE),
    Operation(SetGate, gate_decisions.set_terms, who=Role.HUMAN, session=SessionUse.NONE, effect=Effect.WRITES_ONCE),
]


def tasks(hub: Hub) -> list[PeriodicTask]:
    return [sweep(hub.database, admission.expire_overdue, 10)]
