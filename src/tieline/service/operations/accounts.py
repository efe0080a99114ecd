"""Projects, agents and tokens."""

from tieline.contract.accounts import (
    CreateToken,
    EnsureProject,
    ListTokens,
    Pause,
    RevokeToken,
    SetAgent,
    SetProject,
    WhoAmI,
)
from tieline.core import accounts, tokens
from tieline.service.operations import Operation

OPERATIONS = [
    Operation(WhoAmI, accounts.who_am_i, session="existing"),
    Operation(EnsureProject, accounts.ensure_project, who="human", session="none", effect="writes"),
    Operation(SetProject, accounts.set_project, who="human", session="none", effect="writes"),
    Operation(SetAgent, accounts.set_agent, who="human", session="none", effect="writes"),
    Operation(Pause, accounts.pause, who="human", session="none", effect="writes"),
    Operation(CreateToken, tokens.create, who="human", session="none", effect="writes"),
    Operation(ListTokens, tokens.list_tokens, who="human", session="none", effect="scans"),
    Operation(RevokeToken, tokens.revoke, who="human", session="none", effect="writes"),
]
