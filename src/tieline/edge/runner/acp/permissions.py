"""A call that is not to one of Tieline's tools."""

from typing import Any

from tieline.client.cancel import Cancel


def ask(call: dict[str, Any], cancel: Cancel) -> bool:
    """Whether it is allowed. A run has nobody to ask."""
    return False
