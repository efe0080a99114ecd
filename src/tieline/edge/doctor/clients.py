"""The checks of one client: its config, a message through its bridge, and the approvals that it still wants."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace

from tieline.contract.refusals import Refused
from tieline.edge import home
from tieline.edge.adapters.base import Adapter
from tieline.edge.adapters.generic import Editor
from tieline.edge.client_config.model import Target
from tieline.edge.doctor.findings import NOT_CONNECTED, UNTRIED, Finding, failed
from tieline.edge.doctor.in_force import InForce
from tieline.edge.doctor.round_trip import round_trip
from tieline.edge.repository import Repository
from tieline.edge.setup import plan


def check(adapter: Adapter, found: InForce, repo: Repository, connected: bool, named: bool) -> Iterator[Finding]:
    server, everywhere = found.server, f"`tieline setup --global --client {adapter.name}`"
    if server is None:
        if found.elsewhere:
            detail = f"Tieline's is in {found.elsewhere}, and {adapter.title} does not read it from here"
            fix = f"Run {everywhere}. Or open it there; a worktree can also have that config committed."
            yield Finding(f"{adapter.title} config", "fail", detail, fix)
        elif named or adapter.name in plan.on_path():
            fix = f"Run {setup_command(adapter)}, with --global for every repository."
            yield Finding(f"{adapter.title} config", "fail" if named else "warn", NOT_CONNECTED, fix)
        return
    yield _config(adapter, server, repo, f"{adapter.title} config")
    if found.hooks is None and adapter.hooks_are_global:
        detail = f"it has the tools, but {adapter.title} reads hooks only from your own config"
        yield Finding(f"{adapter.title} hooks", "warn", detail, f"Run {everywhere}.")
    elif found.hooks is None:
        detail = f"{adapter.title} would have the tools here, but run none of the hooks in {server.root}"
        yield Finding(f"{adapter.title} hooks", "fail", detail, f"Run {everywhere}. {adapter.hooks_advice(server)}")
    elif found.hooks != server:
        yield _config(adapter, found.hooks, repo, f"{adapter.title} hooks")
    if found.unused and found.hooks and found.hooks.is_global:
        detail = "it gives way to your own config, which serves every repository too"
        yield Finding(f"{adapter.title} plugin", "warn", detail, "Uninstall the plugin.")
    if connected and _has_our_home(server):
        yield _round_trip(adapter, server, repo)
    yield from (Finding(f"{adapter.title} settings", "warn", *each) for each in adapter.shortfalls(server))
    owed = adapter.approvals(server) or (adapter.stale_approvals(server) if found.hooks else [])
    yield from (Finding(f"{adapter.title} approval", "fail", "a step is left to you", step) for step in owed)
    if adapter.program and not owed:
        yield Finding(f"{adapter.title} approval", "ok", "none is owed")


def setup_command(adapter: Adapter, is_global: bool = False) -> str:
    return f"`tieline setup {'--global ' * is_global}--client {adapter.name}`"


def _config(adapter: Adapter, target: Target, repo: Repository, check: str) -> Finding:
    place = "" if target.is_global or target.root == repo.root else f" in {target.root}"
    again = f"Run {setup_command(adapter, target.is_global)}{place}."
    if not shutil.which(target.command[0]):
        fix = f"Put tieline on PATH. Or: {again}" if target.is_plugin else again
        return Finding(check, "fail", f"it starts {target.command[0]!a}, which does not exist", fix)
    if not _has_our_home(target):
        detail = f"it keeps its data in {target.home or home.default()}, and this shell in {home.folder()}"
        return Finding(check, "fail", detail, f"{again} Or set TIELINE_HOME to the first.")
    try:
        files, faulty = (
            ([], []) if target.is_plugin else (plan.files_for(adapter, target), plan.faulty(adapter, target))
        )
    except Refused as refusal:
        return failed(check, refusal, again)
    if faulty:
        return Finding(check, "fail", f"parts are missing or out of date in {', '.join(faulty)}", again)
    if obstacles := plan.obstacles(adapter, files):
        return Finding(check, "fail", f"{adapter.title} rejects one of its files", " ".join(obstacles))
    if not _same_program(target.command, plan.own_command(by_name=False)):
        return Finding(check, "warn", f"it starts {target.command[0]!a}, which is not this install", again)
    if older := [file.shown_as for file in files if file.changed]:
        gains = "".join(f", for {each}" for each in plan.lacking(adapter, target))
        return Finding(check, "warn", f"it is valid, and setup would add to {', '.join(older)}{gains}", again)
    source = ", from the plugin" if target.is_plugin else ", from your own config" * target.is_global
    return Finding(check, "ok", f"agent {target.agent}, {target.tools} tools{source}")


def _round_trip(adapter: Adapter, target: Target, repo: Repository) -> Finding:
    check, again = f"{adapter.title} round trip", f"Run {setup_command(adapter)}."
    if target.is_global:
        again = f"Run `tieline repo renew --client {adapter.name}`."
    try:
        # Always with this install's command: a repository's files must not choose what the doctor runs.
        tools = round_trip(replace(target, command=plan.own_command(by_name=False), root=repo.root), repo)
    except Refused as refusal:
        finding = failed(check, refusal, again)
        return replace(finding, fix=again) if refusal.code == "unauthorized" else finding
    untried = UNTRIED if isinstance(adapter, Editor) else ""
    return Finding(check, "ok", f"the bridge listed {tools} tools and showed a test message{untried}")


def _has_our_home(target: Target) -> bool:
    return os.path.realpath(target.home or home.default()) == os.path.realpath(home.folder())


def _same_program(one: list[str], other: list[str]) -> bool:
    paths = {os.path.realpath(shutil.which(command[0]) or command[0]) for command in (one, other)}
    return len(paths) == 1 and one[1:] == other[1:]
