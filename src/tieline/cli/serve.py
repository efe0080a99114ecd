"""`tieline serve`."""

import gc
from contextlib import ExitStack, suppress

import click

from tieline import disk, install
from tieline.cli import common
from tieline.contract import wire
from tieline.contract.refusals import Refused


@click.command()
@click.option("--host", help=f"The address to listen on.  [default: {wire.DEFAULT_HOST}]")
@click.option("--port", type=click.IntRange(0, 65_535), help=f"The port; 0 takes any.  [default: {wire.DEFAULT_PORT}]")
@click.option("--database", metavar="URL", help="sqlite:///FILE or postgresql://...  [default: SQLite in TIELINE_HOME]")
@click.option("--files", metavar="URL", help="A folder, or s3://BUCKET/PREFIX.  [default: a folder in TIELINE_HOME]")
@click.option("--public-url", metavar="URL", help="The URL under which others reach this hub.")
@click.option("--tls-cert", metavar="FILE", help="Serve https with this PEM certificate chain.")
@click.option("--tls-key", metavar="FILE", help="The certificate's private key.")
@click.option("--log-format", type=click.Choice(["text", "json"]), help="How to write the log.  [default: text]")
@click.option("--any-port", is_flag=True, help="Take a free port if the default one is in use.")
@click.option("--background", is_flag=True, hidden=True)
def serve(any_port: bool, background: bool, **flags: object) -> None:
    """Run the hub in the foreground.

    Settings come from these flags, then TIELINE_* variables, then config.toml in TIELINE_HOME.

    \b
    Example:
      tieline serve --host 0.0.0.0 --public-url https://hub.example.com
    """
    from tieline.edge import home, hub_process, local_hub

    with ExitStack() as held:
        home.ensure()
        try:
            held.enter_context(home.Lock(wire.HUB_LOCK, timeout=1))
        except Refused as refusal:
            if refusal.code != "unavailable":
                raise
            where = ""
            with suppress(Refused):
                where = f" at {running.url}" if (running := local_hub.find()) else ""
            advice = "Use it, stop it with `tieline stop`, or give this one its own TIELINE_HOME."
            raise Refused("conflict", f"A hub is already running{where} for {home.folder()}. {advice}") from None
        # With the lock held, the address that a crashed hub left would look current.
        disk.remove(home.path(wire.HUB_ADDRESS))
        if not background:
            disk.remove(home.path(wire.HUB_STARTED))
        hub_process.register()
        install.guard(install.HUB)

        # What is imported lives as long as the hub, so looking for garbage in it only slows the start.
        gc.disable()
        from tieline.server import configuration, run
        from tieline.service.settings import BadSetting
        from tieline.service.settings.logs import Logs
        from tieline.store.database import CannotOpen

        gc.freeze()
        gc.enable()
        try:
            settings = configuration.load(flags)
            ready = _announce if settings[Logs].log_format == "text" else lambda url: None
            run.serve(settings, any_port=any_port, background=background, ready=ready)
        except (BadSetting, CannotOpen) as error:
            raise Refused("bad_argument", str(error)) from None


def _announce(url: str) -> None:
    common.echo(f"Tieline is running at {url}")
    common.echo("To connect your coding agents, run `tieline setup --global`. `tieline open` shows the console.")
