"""What every command does before its own work."""

import os
import re
from collections.abc import Callable
from functools import partial
from typing import IO, Any

import click

from ngramkit.system.folders import text_files
from ngramkit.system.output import STANDARD_OUTPUT, check_output
from ngramkit.system.paths import File, as_path, expand, name_of
from ngramkit.system.streams import standard_input


class _Input(click.Path):
    """A file or folder, or a pattern or URL, which is looked at only when it is read."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        return value if "*" in value or "://" in value else super().convert(value, param, ctx)


TEXT = _Input(exists=True, allow_dash=True)
FILES = _Input(exists=True, allow_dash=True)  # Of counts or models. A folder's are all taken.
FILE = _Input(exists=True, dir_okay=False, allow_dash=True)


class Command(click.Command):
    """Takes lists of numbers, and refuses at once an output that would cost a file or the work.

    The outputs are the parameters called `output` and `table`, or else standard output.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--prune 0 0 1` is `--prune 0,0,1`, as click has no options of varying length."""
        joined: list[str] = []
        for argument in args:
            continues = len(joined) > 1 and joined[-2] in ("--prune", "--weights", "--bits")
            if continues and re.fullmatch(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", argument):
                joined[-1] += f",{argument}"
            else:
                joined.append(argument)
        return super().parse_args(ctx, joined)

    def invoke(self, ctx: click.Context) -> Any:
        inputs: list[File] = []
        for parameter in self.params:
            if isinstance(parameter.type, click.Path):
                value = ctx.params[str(parameter.name)]
                for name in filter(None, value if isinstance(value, tuple) else [value]):
                    if parameter.type is TEXT:
                        inputs += text_files(file_named(name), quiet=True)
                    elif isinstance(parameter.type, _Input):
                        inputs.append(file_named(name))
        outputs = list(filter(None, map(ctx.params.get, ["table", "output"]))) or [STANDARD_OUTPUT]
        models = filter(None, [ctx.params.get("tokenizer"), *ctx.params.get("with_models", ())])
        all_inputs = [*inputs, *models]
        for output in outputs:
            check_output(output, all_inputs)
        for beside in output + ".model", output + ".tokenizer.json":  # Where subwords would go.
            if os.path.exists(beside):
                check_output(beside, inputs)
        return super().invoke(ctx)


command = partial(click.command, cls=Command)


def together[Function: Callable[..., Any]](
    *options: Callable[[Function], Function],
) -> Callable[[Function], Function]:
    """One decorator that adds all of these options, in this order."""

    def apply(command: Function) -> Function:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def file_named(name: str) -> os.PathLike[str] | IO[bytes]:
    """An input named on the command line."""
    return standard_input().buffer if name == "-" else as_path(name)


def each_file(ctx: click.Context, parameter: Any, names: tuple[str, ...]) -> tuple[str, ...]:
    """A callback that replaces each pattern with the names that it matches."""
    return tuple(name_of(file) for name in names for file in expand(name))


def as_a_shell_would(ctx: click.Context, parameter: Any, names: tuple[str, ...]) -> tuple[str, ...]:
    """`each_file` on Windows, whose shells leave that to programs. Elsewhere it was quoted."""
    if os.name != "nt":
        return names
    return tuple(
        name_of(file) for name in names for file in (expand(name) if "*" in name else [name])
    )
