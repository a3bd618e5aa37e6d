"""Prints docs/commands.md from the commands' own help: `make docs`."""

from typer.main import get_command

from bakeoff.cli.app import app


def reference():
    group = get_command(app)
    lines = ["# Commands", "", "`make docs` writes this page from `bakeoff COMMAND --help`."]
    for name, command in group.commands.items():
        context = command.context_class(command, info_name=f"bakeoff {name}", terminal_width=110)
        context.max_content_width = 110
        lines += ["", f"## {name}", "", "```text", command.get_help(context), "```"]
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference())
