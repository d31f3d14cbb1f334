"""Texts on the command line, and the options that say how to read them."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from ngramkit.cli.command import TEXT, as_a_shell_would, file_named, together
from ngramkit.errors import NgramError
from ngramkit.text.source import ERRORS, FORMATS, Source

_KEY = "ngramkit.source"


def _remember(ctx: click.Context, parameter: click.Parameter, value: Any) -> None:
    ctx.meta.setdefault(_KEY, {})[parameter.name] = value


def _option(*names: str, **settings: Any) -> Callable[[Any], Any]:
    """An option that `source` applies to every text, so that no command has to pass it on."""
    return click.option(*names, expose_value=False, callback=_remember, **settings)


argument = click.argument(
    "names", metavar="TEXT...", nargs=-1, required=True, type=TEXT, callback=as_a_shell_would
)
options: Callable[[Any], Any] = together(
    _option(
        "--field",
        metavar="NAME",
        help="The records' field or column that holds the text: dotted if nested, or a number from "
        "1.  [default: text]",
    ),
    _option("--ids", is_flag=True, help="Each plain line starts with an id. Results show the ids."),
    _option("--id-field", metavar="NAME", help="Like --ids, with records' ids in this field."),
    _option(
        "--format",
        type=click.Choice(list(FORMATS), case_sensitive=False),
        help="Read the texts as this, whatever their names say.",
    ),
    _option(
        "--encoding-errors",
        "errors",
        type=click.Choice(ERRORS),
        default="strict",
        help="What to do with bytes that are not valid in the encoding.",
    ),
)


def source(name: str, field: str | None = None) -> Source:
    """A text named on the command line, with the command's options for reading it."""
    context = click.get_current_context()
    chosen = dict(context.meta[_KEY])
    chosen["ids"] = chosen.pop("id_field") or chosen["ids"]
    chosen["field"] = field or chosen["field"]
    return Source(file_named(name), encoding=context.params["encoding"], **chosen)


def printed_ids(ids: Sequence[Any] | None, name: str) -> list[str]:
    """The ids that --ids asks for, each fit to be one column of a line."""
    if not ids or all(each is None for each in ids):
        raise NgramError(f"{name} has no field 'id'; name the one that has the ids with --id-field")
    return ["" if each is None else " ".join(str(each).split()) for each in ids]


def with_ids(lines: Sequence[str], ids: Sequence[Any] | None, name: str) -> list[str]:
    """Lines of results, each after its document's id and a tab."""
    return list(map("\t".join, zip(printed_ids(ids, name), lines, strict=True)))
