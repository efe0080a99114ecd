"""The type of each table's rows, with a field for each column in the schema's order. `store.schema` explains them."""

from typing import Literal

from tieline.contract.approvals import Decision, Dialog
from tieline.contract.board import ItemKind, ItemStatus, Priority, Review
from tieline.contract.files import FileKind
from tieline.contract.mail import Effort, Kind, RequestType, Status
from tieline.store.query import Row, not_null

DeliveryState = Literal["held", "queued", "seen", "expired", "rejected"]
Owed = Literal["none", "open", "deferred", "answered", "resolved", "cancelled"]
ConnectionState = Literal["pending", "approved", "blocked"]
RunOutcome = Literal["finished", "failed", "stopped", "deferred", "lost"]
Departure = Literal["left", "lost", "ended"]
Hold = Literal["deferral", "failures", "cost"]


class ClockRow(Row):
    id: int
    recorded_at: float
    ahead: float


class UserRow(Row):
    id: int
    name: str
    admin: bool
    paused: bool
    created_at: float
    caught_up_at: float | None


class ProjectRow(Row):
    id: int
    name: str
    identity: str
    lead_id: int | None
    send_gate: Literal["on", "off", "strict"]
    reserved_paths: Literal["warn", "refuse"]
    last_event: int
    created_at: float


class MemberRow(Row):
    project_id: int
    user_id: int
    created_at: float


class BareAgentRow(Row):
    id: int
    project_id: int | None
    user_id: int
    name: str
    wake: bool
    last_session: str | None
    active_at: float
    wake_window_at: float
    wake_count: int
    runner_until: float
    created_at: float
    about: str | None
    removed_at: float | None
    stall_entry_id: int | None


class AgentRow(BareAgentRow):
    """An agent, or a person's mailbox, with its user and its project's name."""

    user: str
    admin: bool
    paused: bool
    project: str | None


class TokenRow(Row):
    id: int
    digest: str
    agent_id: int
    label: str | None
    audience: str | None
    created_at: float
    expires_at: float | None
    revoked_at: float | None
    used_at: float | None


class SessionRow(Row):
    id: str
    agent_id: int
    project_id: int | None
    client: str | None
    machine: str | None
    created_at: float
    active_at: float
    alive_at: float
    idle_at: float
    live_until: float | None
    ended_at: float | None
    hooked: bool
    runner: bool
    watch_id: str | None
    wake: str | None
    nudged_at: float
    nudges: int
    wait_id: str | None
    waiting_until: float
    briefed: bool
    gate_pass: bool
    send_window_at: float
    send_count: int
    board_seen: int
    board_offered: int
    news_offer: str | None
    news_offered_at: float
    branch: str | None
    waits_for_all: bool
    prompted_at: float
    focused: bool


class PromptRow(Row):
    id: int
    agent_id: int
    session_id: str
    machine: str | None
    subagent: bool
    nonce: str
    subject: str | None
    tool: str
    arguments: str
    folder: str
    cut: bool
    dialog: Dialog
    key: str | None
    open_for: int | None
    awaited_until: float
    notices: str | None
    told_through: int
    decision: Decision | None
    signature: str | None
    created_at: float


class ApproverRow(Row):
    id: int
    away: bool
    key_ids: str
    tries_since: float
    tries: int


class AuditRow(Row):
    id: int
    actor_id: int | None
    subject_id: int | None
    action: str
    detail: str
    created_at: float


class ThreadRow(Row):
    id: int
    slug: str | None
    created_at: float
    resolved_at: float | None


class MessageRow(Row):
    id: int
    kind: Kind
    sender_id: int | None
    sender_session: str | None
    thread_id: int | None
    reply_to: int | None
    status: Status | None
    topic: str | None
    request_type: RequestType | None
    effort: Effort | None
    title: str | None
    options: str | None
    by_hub: bool
    late: bool
    cancelled: bool
    created_at: float
    length: int
    body: str
    terms: str | None
    written_at: float | None


class DeliveryRow(Row):
    id: int
    message_id: int
    agent_id: int
    session_id: str | None
    pinned: bool
    unpin_at: float | None
    sender_id: int | None
    sender_session: str | None
    kind: Kind
    size: int
    about: str | None
    wakes: bool
    outsider: bool
    state: DeliveryState
    offer: str | None
    offered_at: float
    repeat: bool
    announced: bool
    stopped: bool
    owed: Owed
    status: Status | None
    deadline: float | None
    asker_told: bool
    digest: int | None
    created_at: float
    changed_at: float


class DeliveryInThread(DeliveryRow):
    """A delivery with the thread of its message."""

    thread_id: int | None


class DraftRow(Row):
    id: int
    agent_id: int
    recipients: str
    content: str
    thread: str | None
    request_type: RequestType | None
    effort: Effort | None
    created_at: float
    kind: Kind | None
    after_seconds: float
    wakes: bool


class ScheduledRow(Row):
    id: int
    agent_id: int
    session_id: str
    project_id: int | None
    recipients: str
    kind: Kind
    wakes: bool
    thread: str | None
    after_seconds: float
    created_at: float
    due_at: float | None
    sent_at: float | None
    message_id: int | None
    content: str


class ConnectionRow(Row):
    id: int
    owner_id: int
    peer_id: int
    state: ConnectionState
    agent_id: int | None
    per_day: int | None
    max_chars: int | None
    files: bool
    wake: bool
    review: bool
    day_at: float
    day_count: int
    created_at: float


class ItemSummary(Row):
    """An item without its body."""

    id: int
    project_id: int
    key: str
    kind: ItemKind
    status: ItemStatus
    place: int
    version: int
    notes: int
    title: str
    holder_session: str | None
    holder_id: int | None
    paths: str
    left_by_session: str | None
    left_by_id: int | None
    returns: bool
    question_id: int | None
    created_at: float
    changed_at: float
    assignee_id: int | None
    reviewer_id: int | None
    priority: Priority
    review: Review | None
    review_rounds: int
    author_id: int | None
    branch: str | None
    options: str | None
    answer: str | None
    answered_by_id: int | None
    notice_id: int | None
    imported: str | None
    source: str | None
    imported_answerer: str | None
    unconfirmed: bool
    failures: int

    @property
    def holder(self) -> tuple[int, str]:
        """The agent and the session that hold a claimed item."""
        return not_null(self.holder_id), not_null(self.holder_session)

    @property
    def to_be_assigned(self) -> bool:
        """It is work from a file, which no member has given to anyone."""
        unowned = self.kind == "task" and not (self.assignee_id or self.holder_id or self.review == "pending")
        return self.status == "open" and self.imported is not None and (self.unconfirmed or unowned)


class ItemRow(ItemSummary):
    body: str


class ItemEventRow(Row):
    id: int
    project_id: int
    item_id: int
    version: int
    agent_id: int | None
    session_id: str | None
    summary: str
    note: str | None
    before: str | None
    undone: bool
    created_at: float
    imported_author: str | None


class ConflictRow(Row):
    id: int
    project_id: int
    path: str
    first_session: str
    second_session: str
    created_at: float
    latest_at: float


class FileRow(Row):
    id: int
    key: str
    state: Literal["arriving", "stored", "gone"]
    remove_at: float | None
    project_id: int
    agent_id: int
    user_id: int
    path: str | None
    stamp: int | None
    name: str
    mime_type: str
    kind: FileKind
    size: int
    sha256: str
    call: str | None
    created_at: float


class StoredFileRow(FileRow):
    """A file whose state is `stored`."""

    path: str


class FileLinkRow(Row):
    digest: str
    token_id: int
    method: Literal["GET", "PUT"]
    path: str
    project_id: int | None
    stamp: int | None
    name: str | None
    mime_type: str | None
    expires_at: float


class RunnerRow(Row):
    id: int
    agent_id: int
    process: str
    place: str
    machine: str
    label: str
    background: bool
    parallel: int
    takes_items: bool
    takes_board: bool
    daily_cost: float | None
    created_at: float
    seen_at: float
    live_until: float | None
    departure: Departure | None
    missed: bool
    failures: int
    hold: Hold | None
    hold_reason: str | None
    retry_at: float | None
    notice_id: int | None
    cost_since: float


class RunLogRow(Row):
    id: int
    received: int
    length: int
    unfinished: str
    changed_at: float


class RunRow(Row):
    id: int
    agent_id: int
    session_id: str
    session_key: str
    thread_id: int | None
    cause: int
    subject: int
    runner: str
    place: str
    confirmed: bool
    lapsed: bool
    lease_until: float | None
    parked: str | None
    created_at: float
    ended_at: float
    runner_id: int | None
    outcome: RunOutcome | None
    reason: str | None
    stop: str | None
    retried: bool
    branch: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    refused: str | None
    work_key: str | None
    item_id: int | None
    duty: Literal["work", "review"] | None
    review_round: int | None
    asked: bool


class NotifyTargetRow(Row):
    id: int
    digest: str
    created_at: float
    last_message: int


class OutboxRow(Row):
    id: int
    target_id: int
    delivery_id: int
    attempts: int
    due_at: float


class SignInRow(Row):
    id: int
    digest: str
    token_id: int
    redeemed: bool
    created_at: float
    expires_at: float


class OAuthClientRow(Row):
    id: str
    name: str
    redirect_uris: str
    secret_digest: str | None
    address: str
    created_at: float
    approved_at: float | None


class OAuthSecretRow(Row):
    id: int
    digest: str
    kind: Literal["code", "access", "refresh"]
    token_id: int
    client_id: str
    redirect_uri: str | None
    challenge: str | None
    access_until: float | None
    expires_at: float
    used_at: float | None


class InvitationRow(Row):
    id: int
    digest: str
    name: str
    projects: str
    inviter_id: int
    created_at: float
    expires_at: float
    access_until: float | None
    cancelled_at: float | None
    accepted_at: float | None
    accepted_key: str | None
    token_id: int | None


class SignInFailureRow(Row):
    id: int
    address: str
    window_at: float
    tried: str
