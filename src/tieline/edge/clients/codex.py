"""codex."""

from tieline.edge.clients.base import Adapter

ADAPTER = Adapter
