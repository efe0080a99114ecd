"""Which agent a window is. Its bridge, its command hooks and the commands in its shell all ask here.

The first of these decides: the window's own TIELINE_AGENT, the name that its conversation was given in an earlier
window, the name that the window has had so far, and the client's config.
"""

from __future__ import annotations

from tieline.edge.adapters.base import AGENT, PROBE
from tieline.edge.naming import records
from tieline.edge.naming.records import Name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tieline.edge.adapters.base import Adapter


def given(adapter: Adapter) -> Name | None:
    """The name in TIELINE_AGENT, unless the variable was meant for another window."""
    agent = adapter.environ.get(AGENT, "").strip()
    if not agent or is_fixed(adapter):
        return None
    from tieline.edge.adapters import nesting

    return None if nesting.is_inherited(AGENT, adapter.name) else Name(agent, "variable")


def is_fixed(adapter: Adapter) -> bool:
    """A runner's run and doctor's probe are no windows. They are the agent that they were started as."""
    environ = adapter.environ
    return PROBE in environ or bool(environ.get("TIELINE_TOKEN", "").strip() and environ.get("TIELINE_SESSION"))


def in_conversation(adapter: Adapter, conversation: str | None, so_far: Name) -> Name:
    """The window's name now that it shows this conversation, which is then recorded as that agent's."""
    if conversation is None or is_fixed(adapter):
        return so_far
    earlier = records.of_conversation(adapter.name, conversation)
    resumes = earlier and earlier.is_chosen and so_far.source != "variable"
    name = Name(earlier.agent, "conversation") if earlier and resumes else so_far
    records.keep_conversation(adapter.name, conversation, name)
    return name


def of_hook(adapter: Adapter, conversation: str | None, configured: str | None) -> Name:
    """`configured` is the hook's own flag, which a later setup may have changed under the open window."""
    if is_fixed(adapter):
        return Name(configured)
    window = records.window_of(adapter)
    kept = records.of_window(window)
    if window is None and conversation:
        # Whether or not the variable was meant for this window, the name is the same. Finding that out is slow.
        earlier = records.of_conversation(adapter.name, conversation)
        kept = earlier if earlier and earlier.agent == adapter.environ.get(AGENT) and earlier.is_chosen else None
    so_far = kept if kept and kept.is_chosen else given(adapter) or kept or Name(configured)
    name = in_conversation(adapter, conversation, so_far)
    if name.is_chosen:
        records.keep_window(window, name)  # What the config says is for the bridge to record.
    return name


def of_shell(adapter: Adapter, root: str) -> Name:
    """For a command in a window's shell. With no agent in it, the window has left no record."""
    conversation = adapter.shell_identity().session
    return (
        records.of_window(records.window_of(adapter, root, adapter.shell_window()))
        or (records.of_conversation(adapter.name, conversation) if conversation else None)
        or given(adapter)
        or Name(None)
    )
