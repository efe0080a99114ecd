"""What makes a service manager start a runner after a reboot. Neither file holds a token."""

import os
import plistlib
import re
from collections.abc import Callable
from dataclasses import dataclass

from tieline.contract.refusals import Refused
from tieline.edge import detached, home
from tieline.edge.runner.background.records import Background

_OWN = ("URL", "PROJECT", "PORT", "CA_FILE", "REPOSITORY", "WORKTREES")
_CARRIED = ("PATH", "LANG", *(f"TIELINE_{each}" for each in _OWN))
_TOKEN = re.compile(r"\btl[a-z]?_[\w-]{43}")
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


@dataclass
class Unit:
    text: str
    advice: str
    """Where to save it, and how to switch it on."""


def written(manager: str, record: Background) -> Unit:
    """For the runner in the current folder."""
    command, folder = detached.tieline(["runner", "--service", *record.arguments]), os.getcwd()
    environment = {name: os.environ[name] for name in _CARRIED if os.environ.get(name)}
    environment["TIELINE_HOME"] = home.folder()
    for word in (*command, folder, *environment.values()):
        if _TOKEN.search(word):
            raise Refused("invalid", "An argument holds a token, which must not go into a unit. Leave it out.")
        if _UNWRITABLE.search(word):
            raise Refused("invalid", f"{word!a} holds a character that cannot go into a unit. Use a script for it.")
    return MANAGERS[manager](record, command, folder, environment)


def _systemd(record: Background, command: list[str], folder: str, environment: dict[str, str]) -> Unit:
    # This one setting takes neither quotes nor escapes.
    if "\n" in folder or folder != folder.rstrip(" \t\\"):
        raise Refused("invalid", f"systemd cannot start a service in {folder!r}. Rename the folder.")
    name = f"tieline-{record.name}.service"
    program, *arguments = command
    lines = [
        "[Unit]",
        f"Description=Tieline runner {record.name}",
        "",
        "[Service]",
        f"WorkingDirectory={folder.replace('%', '%%')}",
        *(f"Environment={_quoted(f'{variable}={value}')}" for variable, value in environment.items()),
        "ExecStart=" + " ".join([_quoted(program), *(_quoted(word.replace("$", "$$")) for word in arguments)]),
        "# The command restarts a runner that crashes. This covers the command itself.",
        "Restart=on-abnormal",
        "# It ends its own processes. A local hub that it started serves other windows too.",
        "KillMode=process",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    advice = (
        f"Save this as ~/.config/systemd/user/{name}, then run:\n"
        f"  systemctl --user enable --now {name}\n"
        "  loginctl enable-linger    # to start it without a login"
    )
    return Unit("\n".join(lines) + "\n", advice)


def _quoted(word: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "%": "%%", ";": "\\x3b"}
    return '"' + "".join(escapes.get(each, each) for each in word) + '"'


def _launchd(record: Background, command: list[str], folder: str, environment: dict[str, str]) -> Unit:
    label = f"tieline.{record.name}"
    job = {
        "Label": label,
        "ProgramArguments": command,
        "WorkingDirectory": folder,
        "EnvironmentVariables": environment,
        "RunAtLoad": True,
        "KeepAlive": {"Crashed": True},
        "ExitTimeOut": 40,
    }
    file = f"~/Library/LaunchAgents/{label}.plist"
    return Unit(plistlib.dumps(job).decode(), f"Save this as {file}, then run:\n  launchctl bootstrap gui/$UID {file}")


MANAGERS: dict[str, Callable[[Background, list[str], str, dict[str, str]], Unit]] = {
    "systemd": _systemd,
    "launchd": _launchd,
}
