"""`tieline upload`, `download` and `files`."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import click

from tieline.cli import common
from tieline.contract.refusals import Refused
from tieline.contract.text import one_line


@click.command()
@click.argument("file", type=click.Path(allow_dash=True, readable=False))
@click.option("--mime", metavar="TYPE", help="Its MIME type; by default judged by its content and name.")
@click.option("--name", metavar="NAME", help="The name to store it under; by default its own.")
@common.acting_options
@common.json_option
def upload(file: str, mime: str | None, name: str | None, as_json: bool) -> None:
    """Store a file and print its storage path. `-` reads standard input.

    Your project can read the file, and so can whoever you send the path to.

    \b
    Example:
      tieline upload build.log
    """
    from tieline.client import files

    if os.path.isdir(file):
        raise Refused("bad_argument", f"{file} is a folder. Pack it into one file first, with tar or zip.")
    transport, source = common.connect(), sys.stdin.buffer if file == "-" else file
    with _progress_bar(name or os.path.basename(file)) as progress:
        stored = files.upload(transport, source, name=name, mime_type=mime, progress=progress)
    if as_json:
        common.echo_json(vars(stored))
    else:
        common.echo(stored.path)


@click.command()
@click.argument("path")
@click.option(
    "-o",
    "--output",
    type=click.Path(allow_dash=True, readable=False),
    metavar="FILE",
    help="A file to write or replace, a folder, or - for standard output.",
)
@common.acting_options
@common.json_option
def download(path: str, output: str | None, as_json: bool) -> None:
    """Fetch the file at a storage path, and print where it was saved.

    Unless -o names a file, it is saved under its own name and replaces nothing.

    \b
    Example:
      tieline download shop/claude/20260131120000000_build.log -o build.log
    """
    from tieline.client import files

    if output == "-" and as_json:
        raise click.UsageError("--json and -o - would both write to standard output. Choose one.")
    transport = common.connect()
    file = files.describe(transport, path)
    if output == "-" and file.kind != "text" and sys.stdout.isatty():
        raise Refused("bad_argument", f"{file.name} is not text, and would garble the terminal. Give -o a file.")
    target = output or ""
    if not target or target.endswith(("/", os.sep)) or os.path.isdir(target):
        target = os.path.join(target, file.name)
        if os.path.lexists(target) and not _holds(target, lambda there: files.matches(there, file)):
            raise Refused("conflict", f"{target} exists and differs. Give -o a new name, or that one to replace it.")
    with ExitStack() as stack:
        with _progress_bar(file.name) as progress:
            content = stack.enter_context(files.fetched(transport, file, progress=progress))
        if target == "-" and sys.stdout.isatty():
            return common.echo(content.read().decode(errors="replace").removesuffix("\n"))
        files.save(content, sys.stdout.buffer if target == "-" else target)
    if as_json:
        common.echo_json({**vars(file), "saved_to": target})
    elif target != "-":
        common.echo(target)
    return None


def _holds(path: str, matches: Callable[[IO[bytes]], bool]) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return matches(file)


@click.group(cls=common.Listing)
def files() -> None:
    """List or delete the files that you and your agents have stored.

    \b
    Example:
      tieline files
    """


@files.command("list")
@common.offset_option
@common.url_option
@common.json_option
def list_(offset: int, as_json: bool) -> None:
    """List your files, newest first, and how much of your quota they take.

    \b
    Example:
      tieline files list
    """
    from tieline.contract.files import size_of

    found = common.connect().result("files/list", {"offset": offset})
    if as_json:
        return common.echo_json(found)
    if found["files"]:
        # Not a table, which would shorten a long path.
        common.echo("\n".join(f"{each['size']:>12,}  {each['path']}" for each in found["files"]))
    if (shown := offset + len(found["files"])) < found["total"]:
        common.echo(f"{found['total'] - shown:,} more: tieline files list --offset {shown}")
    quota = f" of {size_of(found['quota_bytes'])}" if found["quota_bytes"] else ""
    return common.echo(f"Your files take {size_of(found['used_bytes'])}{quota}.")


@files.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@common.url_option
def delete(paths: tuple[str, ...]) -> None:
    """Delete files for good, even if a message still names them.

    \b
    Example:
      tieline files delete shop/claude/20260131120000000_build.log
    """
    transport = common.connect()
    for path in paths:
        common.echo(f"Deleted {transport.result('files/delete', {'path': path})['path']}.")


@contextmanager
def _progress_bar(name: str) -> Iterator[Callable[[int, int], object] | None]:
    """On standard error, and only if that is a terminal."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn

    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), DownloadColumn(binary_units=True), TransferSpeedColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(one_line(name, 30), total=None)
        yield lambda done, size: bar.update(task, completed=done, total=size)
