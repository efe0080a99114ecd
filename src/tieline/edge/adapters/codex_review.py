"""Whether the user has reviewed Tieline's hooks in Codex, which skips them until then."""

import json
import subprocess
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from tieline.edge.adapters import trust
from tieline.edge.adapters.base import json_lines, text_of
from tieline.edge.adapters.hook_format import PERMISSION
from tieline.edge.client_config import SERVER
from tieline.edge.client_config.files import at, lookup
from tieline.edge.client_config.model import hook_places

Json = dict[str, Any]

STEP = "In Codex, review Tieline's hooks and trust them (/hooks). Until then it skips them."
_SECONDS = 30


def places(file: str, events: Iterable[str]) -> list[str]:
    """How Codex names each of Tieline's hooks within a file."""
    hooks = lookup(file, "hooks")
    return [
        f"{_snake_case(event)}:{group}:{index}" for event in events for group, index in hook_places(at(hooks, (event,)))
    ]


def plugins(config: Json) -> list[str]:
    """Tieline's plugin, from each marketplace that it is switched on from."""
    table = config.get("plugins")
    if not isinstance(table, dict) or at(config, ("features", "plugins")) is False:
        return []
    return [name for name in table if name.startswith(f"{SERVER}@") and at(table, (name, "enabled")) is not False]


def is_on_record(config: Json, files: list[str], events: Iterable[str]) -> bool:
    """Whether the hooks of one of these files, or of the plugin, are all reviewed. One such set is enough."""
    state = at(config, ("hooks", "state"))
    reviewed = set()
    for name, record in state.items() if isinstance(state, dict) else ():
        source, *place = name.rsplit(":", 3)
        if text_of(record, "trusted_hash") and record.get("enabled", True):
            reviewed.add((source if source.startswith(f"{SERVER}@") else trust.key(source), ":".join(place)))
    sets = [{(trust.key(file), place) for place in places(file, [*events, PERMISSION])} for file in files]
    sets += [{(f"{name}:hooks/hooks.json", f"{_snake_case(each)}:0:0") for each in events} for name in plugins(config)]
    return any(each and each <= reviewed for each in sets)


def has_lapsed(program: str, folder: str) -> bool:
    """A review is void once the hook or its plugin changes. Only Codex can tell, since the hash is its own."""
    ours = [hook for hook in _listed(program, folder) if hook.get("server") == SERVER]
    working = {hook.get("eventName") for hook in ours if hook.get("trustStatus") == "trusted"}
    return any(hook.get("trustStatus") == "modified" and hook.get("eventName") not in working for hook in ours)


def _listed(program: str, folder: str) -> list[Json]:
    """The hooks that Codex would load in a folder. None of them is run. Empty if it does not say."""
    calls = {"initialize": {"clientInfo": {"name": SERVER, "version": "1"}}, "hooks/list": {"cwds": [folder]}}
    pipe, answer = subprocess.PIPE, dict[str, Any]()
    with (
        suppress(OSError),
        subprocess.Popen(
            [program, "app-server"],
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            errors="replace",
        ) as server,
    ):
        assert server.stdin and server.stdout
        watchdog = threading.Timer(_SECONDS, server.terminate)
        watchdog.start()
        try:
            for method, params in calls.items():
                print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
                answers = (each for line in server.stdout for each in json_lines(line) if each.get("id") == method)
                answer = next(answers, {})
        finally:
            watchdog.cancel()
            server.terminate()
    folders = at(answer, ("result", "data"))
    hooks = at(folders[0], ("hooks",)) if isinstance(folders, list) and folders else None
    return [hook for hook in hooks if isinstance(hook, dict)] if isinstance(hooks, list) else []


def _snake_case(event: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in event).lstrip("_")
