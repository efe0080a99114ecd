"""`POST /console/do/<route>`: a form becomes the command of that route, so the console has no rules of its own.

To add a form: write it with `ui.action` (parts.html), list its command in `COMMANDS`, word its result in reports.py,
and give it a row in tests/browser/forms.py. It then keeps three rules.

**It happens once, on the state that the person saw.** repeats.js ignores a double click's second half. forms.js repeats
the idempotency key while an attempt's fate is unknown, so the operation must be `WRITES_ONCE`. If the rule does
not itself refuse a stale tab, give `ui.action` the facts that the page showed, as in `seen={"status": item.status}`,
and name in facts.py a function that reads them again. They are compared in the command's own transaction. A difference
is refused as `stale_version` and told, and the form then catches up. With `changes_only=true` a form sends only the
fields that were changed, and leaves out the `seen` facts that are named after the others.

**What was typed is sent or kept.** drafts.js keeps it in the tab's storage until the hub has taken it, with the hidden
fields as they were when the typing began. It is kept under the form's route, id and `fixed` values, or its `subject`.
A field of type `password` is never stored. A field with `data-keep` stays as it is through updates and after sending.
Put a text and the buttons that it goes with into one form. A button may have its own `formaction` and `data-confirm`,
and Ctrl+Enter presses the one with `data-default`.

**The page claims only what happened.** It changes only by being fetched again, and reports.py words the hub's result.
refusals.py words a refusal for a person: it leaves out advice about tools and commands, and its table rewords the rest.
"""

from typing import Any

from fastapi import Request, Response

from tieline.contract import accounts, agents, approvals, board, digest, gate, humans, mail, run_control, teams
from tieline.contract.codec import read_command, to_json
from tieline.contract.command import Command
from tieline.contract.refusals import Refused
from tieline.core import ids
from tieline.server.console import access, approving, facts, pages, refusals, reports, seen
from tieline.server.console.reports import Report
from tieline.server.http.exchange import exchange_of
from tieline.service.call import Call
from tieline.service.hub import Hub

COMMANDS: list[type[Command[Any]]] = [
    *(mail.Send, mail.Unsend, humans.Answer, digest.CatchUp, approvals.SetAway),
    *(board.Add, board.Edit, board.Claim, board.Undo),
    *(run_control.StopRun, run_control.RetryRun, run_control.EndRunner),
    *(gate.ApproveGate, gate.BlockGate, gate.SetGate),
    *(accounts.Pause, accounts.SetAgent, accounts.SetProject, accounts.CreateToken, accounts.RevokeToken),
    *(teams.Invite, teams.CancelInvitation, teams.AddMember, teams.RemoveMember, teams.RemoveUser),
    *(agents.DescribeAgent, agents.RenameAgent, agents.RemoveAgent),
]
_BY_ROUTE = {each.route: each for each in COMMANDS}

_EMPTIED = {"body": "", "about": "", "depends_on": "none", "per_day": "0", "max_chars": "0"}
"""What a field means when it is left empty. Any other is then left out."""


async def act(hub: Hub, request: Request) -> Response:
    try:
        status, report = 200, await _carry_out(hub, request)
    except Refused as refusal:
        status, report = refusal.status, Report(refusals.for_person(refusal), code=refusal.code)
    if "application/json" in request.headers.get("accept", ""):
        return Response(to_json(report).encode(errors="replace"), status, pages.HEADERS, "application/json")
    text = report.message + (f" `{report.secret}`" if report.secret else "")
    return pages.notice(request, "That did not work" if report.code else "Done", text, status)


async def _carry_out(hub: Hub, request: Request) -> Report:
    # A character takes up to 12 bytes once it is percent-encoded.
    who, fields = await access.submitted(hub, request, access.FORM_BYTES + 12 * hub.settings.limits.mail_chars)
    if request.path_params["route"] == approving.ROUTE:
        return await approving.answer(hub, who, fields)
    kind = _BY_ROUTE.get(request.path_params["route"])
    if kind is None:
        raise Refused("not_found", "The console has no such action. Reload the page.")
    project, saw = fields.pop("in_project", None), seen.parse(fields.pop("seen", ""))
    call = who.call(project)
    call.base_url, call.verbatim = exchange_of(request).base_url, True
    if key := request.headers.get("idempotency-key"):
        call.key, call.keyed, call.origin.credential = ids.short_key(key), True, who.secret
    given = {name: value.replace("\r\n", "\n") or _EMPTIED.get(name) for name, value in fields.items()}
    command = read_command(kind, given, hub.settings.limits)
    if saw:
        call.precondition = lambda tx, caller: seen.check(saw, facts.of(tx, caller, command))
    report = reports.of(command, (await hub.call(call, command)).unwrap())
    if report.undo:
        await _offer_undo(hub, who.call(project), report)
    return report


async def _offer_undo(hub: Hub, call: Call, report: Report) -> None:
    """The change is made, so whatever goes wrong here costs only the offer."""
    try:
        change = await hub.run_as("console/page", call, lambda tx, caller: facts.last_change(tx, caller, report.undo))
    except Refused:
        change = None
    report.undo, report.seen = (report.undo, seen.field({"change": change.id})) if change else (None, None)
