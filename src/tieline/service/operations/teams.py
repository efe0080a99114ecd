"""Invitations, members and the audit log."""

from typing import TYPE_CHECKING

from tieline.contract.teams import (
    AddMember,
    CancelInvitation,
    Invite,
    ListAudit,
    ListInvitations,
    ListMembers,
    ListUsers,
    RemoveMember,
    RemoveUser,
)
from tieline.core import audit, teams_invitations, teams_members, teams_sign_ins
from tieline.service.call import Call, Outcome
from tieline.service.operations import Operation, sweep
from tieline.service.settings.network import Network

if TYPE_CHECKING:
    from tieline.service.hub import Hub


async def invite(hub: "Hub", call: Call, command: Invite) -> Outcome:
    url = hub.settings[Network].public_url or call.base_url
    return await hub.step(call, lambda tx, caller: teams_invitations.invite(tx, caller, command, url), "none", "writes")


OPERATIONS = [
    Operation(Invite, driver=invite, who="human", session="none"),
    Operation(ListInvitations, teams_invitations.list_invitations, who="human", session="none"),
    Operation(CancelInvitation, teams_invitations.cancel, who="human", session="none", effect="writes"),
    Operation(ListMembers, teams_members.list_members, who="human", session="none", effect="scans"),
    Operation(AddMember, teams_members.add_member, who="human", session="none", effect="writes"),
    Operation(RemoveMember, teams_members.remove_member, who="human", session="none", effect="writes_once"),
    Operation(ListUsers, teams_members.list_users, who="admin", session="none", effect="scans"),
    Operation(RemoveUser, teams_members.remove_user, who="admin", session="none", effect="writes_once"),
    Operation(ListAudit, audit.list_audit, who="human", session="none", effect="scans"),
]

CHORES = [sweep(teams_sign_ins.forget_old_failures, 600)]
