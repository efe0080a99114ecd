"""What the hub can be asked to do, and what it does by itself: a module for each subject."""

from tieline.service.hub import Hub
from tieline.service.operations import (
    accounts,
    approvals,
    board,
    console,
    files,
    humans,
    mail,
    notify,
    oauth,
    pruning,
    runs,
    scheduled,
    sessions,
    teams,
    tracker,
)
from tieline.service.scheduler import PeriodicTask

OPERATIONS = {
    operation.command: operation
    for listed in (
        accounts.OPERATIONS,
        approvals.OPERATIONS,
        board.OPERATIONS,
        console.OPERATIONS,
        files.OPERATIONS,
        humans.OPERATIONS,
        mail.OPERATIONS,
        runs.OPERATIONS,
        sessions.OPERATIONS,
        teams.OPERATIONS,
        tracker.OPERATIONS,
    )
    for operation in listed
}


def periodic_tasks(hub: Hub) -> list[PeriodicTask]:
    return [
        PeriodicTask("clock", 1, hub.database.record_time_if_due),
        *sessions.tasks(hub),
        *approvals.tasks(hub),
        *board.tasks(hub),
        *console.tasks(hub),
        *files.tasks(hub),
        *humans.tasks(hub),
        *mail.tasks(hub),
        *notify.tasks(hub),
        *oauth.tasks(hub),
        *pruning.tasks(hub),
        *runs.tasks(hub),
        *scheduled.tasks(hub),
        *teams.tasks(hub),
    ]
