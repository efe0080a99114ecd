"""The inbox and the roster."""

from tieline.contract.agents import ABOUT_CHARS
from tieline.contract.mail import AgentInfo, Awaited, Identity, Inbox, InboxView, Roster, SessionInfo, Who
from tieline.contract.text import quoted
from tieline.contract.wire import BRANCH_CHARS
from tieline.server.wording import board, kept, mail, messages
from tieline.server.wording.voice import Voice, lines


def you_are(me: Identity) -> str:
    project = f" in {me.project}" if me.project else ""
    if me.human:
        return f"You are {me.name} (human){project}."
    about = f" You are for: {quoted(me.about, ABOUT_CHARS)}." if me.about else ""
    return f"You are {me.name}{project}, session {me.session}.{about}"


def agent(info: AgentInfo) -> str:
    about = f". For: {quoted(info.about, ABOUT_CHARS)}" if info.about else ""
    if not info.sessions:
        start = " (a runner can start it)" if info.presence == "available" else ""
        last = f", last active {info.last_active} ago" if info.last_active else ""
        return f"- {info.name}: {info.presence}{start}{last}{about}"
    return f"- {info.name}: {'; '.join(map(_session, info.sessions))}{about}"


def _session(info: SessionInfo) -> str:
    doing = f"waiting on {', '.join(info.waiting_on)}" if info.waiting_on else info.presence
    doing = "needs approval" if info.needs_approval else f"likely {doing}" if info.assumed else doing
    doing += " and cannot be woken" * info.cannot_wake
    holds = f", holds {' '.join(info.items)}" if info.items else ""
    return f"{doing} ({info.id}){holds}" + (f", branch {quoted(info.branch, BRANCH_CHARS)}" if info.branch else "")


def _from(offset: int, all_agents: bool, voice: Voice) -> str:
    shell = f"inbox{' --all' if all_agents else ''}{f' --offset {offset}' if offset else ''}"
    return voice.call("inbox", shell, all_agents=all_agents or None, offset=offset or None)


def _nobody_online(me: Identity, voice: Voice) -> str:
    call = (
        "crosstalk_discover()" if voice.has("crosstalk_discover") else voice.call("inbox", "who --all", all_agents=True)
    )
    return f"No other agent is online{f' in {me.project}' if me.project else ''}. {call} lists all that you can reach."


def _my_move(awaited: Awaited, voice: Voice) -> str:
    if awaited.receipt.status != "clarification":
        return ""
    call = voice.call("recall", f"recall --thread {awaited.thread_id}", thread_id=awaited.thread_id)
    return f" (they asked back and wait for YOUR answer: see {call})"


def inbox(view: InboxView, command: Inbox, voice: Voice) -> str:
    def section(title: str, entries: list[str], more: int = 0, shown: int | None = None) -> str | None:
        offset = command.offset + (len(entries) if shown is None else shown)
        call = _from(offset, command.all_agents, voice)
        return lines(title, *entries, f"{more:,} more: {call}" if more > 0 else None) if entries or more > 0 else None

    unseen = [each for group in view.groups for each in group.messages if not each.seen]
    still_open = [messages.preview(each, voice) for each in view.pending if each.seen]
    deferred = [messages.preview(each, voice) for each in view.deferred]
    awaited = [
        f"- {each.id}{f', {voice.thread(each.thread_id)}' if each.thread_id else ''}, "
        f"{messages.receipt(each.receipt)}{_my_move(each, voice)}: {each.preview}"
        for each in view.waiting_on
    ]
    nobody = "No other agent is set up." if command.all_agents else _nobody_online(view.self, voice)
    return lines(
        you_are(view.self),
        f"Unseen ({len(unseen)}):\n" + "\n\n".join(messages.whole(each, voice) for each in unseen) if unseen else None,
        mail.more_unseen(view.more_unseen, voice) or (None if unseen else "No unseen messages."),
        section("Open (answer or resolve with reply):", still_open, view.more_open, len(still_open) + len(deferred)),
        section("Deferred:", deferred),
        section("Waiting for an answer:", awaited, view.more_waiting_on),
        section("Drafts, not sent:", [kept.draft(each, voice) for each in view.drafts], view.more_drafts),
        section("Scheduled, not sent yet:", list(map(kept.entry, view.scheduled)), view.more_scheduled),
        section("Your claims:", [board.item(each, holder=False) for each in view.claims], view.more_claims),
        section("For you on the board:", list(map(board.item, view.for_me))),
        section("Agents:", list(map(agent, view.agents)), view.more_agents) or nobody,
    )


def roster(result: Roster, command: Who, voice: Voice) -> str:
    more = f"{result.more_agents:,} more: {_from(len(result.agents), command.all_agents, voice)}"
    nobody = "No other agent is set up." if command.all_agents else _nobody_online(result.self, voice)
    return lines(
        *map(agent, result.agents),
        more if result.more_agents else None,
        *(f"- {each}: another user, through their Gate" for each in result.outside),
        None if result.agents or result.outside else nobody,
    )
