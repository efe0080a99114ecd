"""Names on the wire and on disk. Imports nothing, because the bridge and hooks start from here.

Every command is `POST /api/v1/<route>` with its fields as a JSON object. The answer is
`{"result": ..., "news": ..., "offer": ...}`, or under a 4xx or 5xx status
`{"error": {"code": ..., "message": ...}, "news": ..., "offer": ...}`. With `?text=shell` either also has `text`, the
same answer worded for a terminal. A 503 is always safe to retry under the same idempotency key.

A call that lasts 40 seconds gets status 200 and a line break, and another every 40 seconds, so that no proxy closes it.
Its answer follows those. If that is an `error`, the response then breaks off, so that it cannot pass for a success.
"""

API = "/api/v1/"
DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8435

MCP_PATHS = {"/mcp": "default", "/mcp/mail": "mail", "/mcp/board": "board", "/mcp/crosstalk": "crosstalk"}
"""The tool set that each MCP endpoint serves."""

SESSION = "X-Tieline-Session"
"""Any key that names the session, usually the coding client's conversation id."""

WINDOW = "X-Tieline-Window"
"""A key shared by one window's bridge and hooks.

An unknown session key joins the window's live session, which is how `/clear` keeps a session. A known session key
moves the window to that session. With no session key, the window's session is used.
"""

PROJECT = "X-Tieline-Project"
"""The percent-encoded name or identity of the project in which a person acts. An agent's token fixes its project."""

AS = "X-Tieline-As"
"""The percent-encoded value of a command's `--as`, for the commands that `text` suggests. It decides nothing else."""

CLIENT = "X-Tieline-Client"
MACHINE = "X-Tieline-Machine"

BRANCH = "X-Tieline-Branch"
"""The percent-encoded git branch that the session is on, or `-` for none. Without it, the last one stands."""

NO_BRANCH = "-"
BRANCH_CHARS = 255

SUBAGENT = "X-Tieline-Subagent"
"""`1` when a subagent calls on its parent's session. It is offered no news and consumes none."""

NEWS = "X-Tieline-News"
"""`off` leaves news out, for a caller that would not show it to the agent."""

IDEMPOTENCY = "Idempotency-Key"
"""New for each call and the same for its retries; at most 64 characters."""

CONFIRM = "X-Tieline-Confirm"
"""Comma-separated offers that have been handed over.

Sending it, even as `-`, promises to confirm this call's offer too, here or through `sessions/confirm`. Without it, a
response written to its end counts as the hand-over.
"""

WAITED = "X-Tieline-Waited"
"""Seconds that earlier attempts of this call have already waited."""

# Files in TIELINE_HOME.
HUB_ADDRESS = "hub.json"  # {"url", "pid", "version", "instance"}, written once the hub answers
HUB_LOCK = "hub.lock"  # locked (flock, or LockFileEx on Windows) for as long as the hub runs
HUB_PROCESS = "hub.process"  # under a POSIX record lock, which tells the hub's pid
HUB_STARTED = "started.json"  # {"instance"} of a background hub; while it exists, bridges restart a dead hub
OWNER_TOKEN = "owner.token"  # the administrator's own token, written before HUB_ADDRESS
APPROVALS_KEY = "approvals.key"  # only `tieline approvals` may write a file of this name
SETTINGS_FILE = "config.toml"

REPLY_BYTES = 36_000
"""What every coding client shows whole without a setting."""

LIFTED_REPLY_BYTES = 220_000
"""The budget once setup has lifted a client's limit: 50,000 characters of four bytes each, and the rest."""

NUDGE = "Tieline has a message for you. Call the tieline inbox tool and act on what it shows."
