"""The `tieline` command. Bridges and hooks start on every window and every tool, so they go before click is loaded."""

import os
import sys


def main() -> int:
    if sys.stdin is None:
        sys.stdin = open(os.devnull)  # noqa: SIM115
    try:
        return _run([*sys.argv[2:], "--help"] if sys.argv[1:2] == ["help"] else sys.argv[1:])
    except KeyboardInterrupt:
        return 1


def _run(words: list[str]) -> int:
    command, arguments = words[:1], words[1:]
    if command == ["hook"]:
        from tieline.edge import hook

        # The client waits for the exit, and an orderly one takes longer than the call to the hub.
        os._exit(hook.main(arguments))
    if words == ["statusline"]:
        from tieline.edge import statusline

        statusline.show()
        return 0
    if command in (["--help"], ["-h"]):
        return _help()
    if command == ["mcp"]:
        from tieline.edge.bridge.options import parse

        # Help and wrong usage are left to click.
        if options := parse(arguments):
            from tieline.edge.bridge.server import serve

            serve(options)
    from tieline.cli.root import tieline

    tieline(words, prog_name="tieline")
    return 0


def _help() -> int:
    from tieline.cli.table import overview

    try:
        os.write(1, f"{overview()}\n".encode())
    except OSError:
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
