"""Opening the console."""

import os
import sys

import click

from tieline.cli import common


@click.command("open")
@click.option("--print", "only_print", is_flag=True, help="Print the link alone, and open no browser.")
@common.url_option
@common.json_option
def open_(only_print: bool, as_json: bool) -> None:
    """Open the console in your browser, through a one-time sign-in link.

    The link works once, within 10 minutes. Whoever opens it is signed in as you.

    \b
    Example:
      tieline open
      tieline open --print
    """
    link = common.connect().result("console/link")
    if as_json:
        common.echo_json(link)
    elif only_print:
        common.echo(link["url"])
    else:
        show(link["url"])


def show(link: str) -> None:
    """Print a sign-in link, and hand it to the browser if there is one."""
    common.echo(f"Sign in to the console with this link. It works once, within 10 minutes.\n\n  {link}\n")
    if _has_browser() and link.startswith(("http://", "https://")):
        import webbrowser

        if webbrowser.open(link):
            common.echo("It is opening in your browser.")


def _has_browser() -> bool:
    """With no screen, `webbrowser` would start a text browser, which would use up the link."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
