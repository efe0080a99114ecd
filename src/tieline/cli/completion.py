"""Shell completion."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes tieline's commands and options in a shell.

    \b
    Example:
      tieline completion bash >> ~/.bashrc
      tieline completion zsh >> ~/.zshrc
      tieline completion fish > ~/.config/fish/completions/tieline.fish
    """
    click.echo(_SHELLS[shell](ctx.find_root().command, {}, "tieline", "_TIELINE_COMPLETE").source())
