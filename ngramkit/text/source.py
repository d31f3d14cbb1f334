"""`Source`: a text, with how to read it. Also the types of all that can be given as a text."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import IO, Any, Union

from ngramkit.errors import require
from ngramkit.system.format_names import Format
from ngramkit.system.paths import FilePath

Sentence = str | Sequence[str]
Text = Union[
    "Source",
    FilePath,
    IO[Any],
    Iterable[Union["Source", os.PathLike[str], IO[Any]]],
    Iterable[Sentence | Mapping[str, Any] | None],
]

FORMATS = {
    "lines": Format.TEXT,
    "jsonl": Format.JSON_LINES,
    "parquet": Format.PARQUET,
    "csv": Format.CSV,
    "tsv": Format.TSV,
    "conllu": Format.CONLLU,
}
ERRORS = "strict", "replace", "ignore"


@dataclass(frozen=True, eq=False)
class Source:
    """A text, with how to read it. It is taken wherever a text is.

    Args:
        text: A file, folder, pattern, URL, table or iterable, as `NgramCounter` takes.
        field: The field or column that holds each record's text. A nested one has dots in its
            name, and a number counts columns from 1. By default it is `text`, in any letter case,
            or CoNLL-U's `form`.
        ids: With True, each plain line starts with its id, as in Kaldi. A string names the field
            that holds a record's id, which is otherwise `id`.
        encoding: The encoding of its files, in place of the `encoding=` of the call.
        errors: What to do with bytes that are not valid in that encoding: `"strict"` refuses them,
            `"replace"` makes each U+FFFD, and `"ignore"` drops them.
        format: `"lines"`, `"jsonl"`, `"parquet"`, `"csv"`, `"tsv"` or `"conllu"`, whatever the
            files' names say.

    Examples:
        >>> import ngramkit as nk
        >>> records = [{"stars": 5, "review": "very good"}, {"stars": 1, "review": "very bad"}]
        >>> nk.NgramCounter(nk.Source(records, field="review"), order=2)["<s>", "very"]
        2
    """

    text: Any
    _: KW_ONLY
    field: str | int | None = None
    ids: bool | str = False
    encoding: str | None = None
    errors: str = "strict"
    format: str | None = None

    def __post_init__(self) -> None:
        require(
            self.format is None or self.format in FORMATS,
            f"no format is called {self.format!r}; choose {', '.join(FORMATS)}",
        )
        require(self.errors in ERRORS, f"errors is {', '.join(ERRORS)}, not {self.errors!r}")
        require(
            isinstance(self.field, str | int | None) and self.field not in (0, "0", ""),
            f"a field is a name, or a column's number from 1, not {self.field!r}",
        )
        require(isinstance(self.ids, bool | str), "ids is True, False or the name of a field")

    @staticmethod
    def of(text: Any, encoding: str | None = None) -> Source:
        """Any text as a source. The encoding applies unless the text has its own."""
        return Source(None, encoding=encoding).reading(text)

    def reading(self, text: Any) -> Source:
        """A source of another text, with these options, except for any that the text sets."""
        if not isinstance(text, Source):
            return replace(self, text=text)
        own = {
            option.name: getattr(text, option.name)
            for option in fields(text)
            if option.name != "text" and getattr(text, option.name) != option.default
        }
        return replace(self, **own).reading(text.text)

    @property
    def codec(self) -> str:
        return self.encoding or "utf-8"
