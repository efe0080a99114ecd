"""The `tieline` command. Bridges and hooks start on every window and every tool, so they go before click is loaded."""

import sys


def main() -> int:
    command, arguments = sys.argv[1:2], sys.argv[2:]
    if command == ["hook"]:
        from tieline.edge import hook

        return hook.main(arguments)
    if command == ["mcp"]:
        from tieline.edge.bridge.options import parse

        # Help and wrong usage are left to click.
        if options := parse(arguments):
            from tieline.edge.bridge.server import serve

            serve(options)
    from tieline.cli.root import tieline

    tieline(prog_name="tieline")
    return 0


if __name__ == "__main__":
    sys.exit(main())
