"""`write_report`: the findings as files. The HTML page is made from the Markdown template too."""

import base64
import os
import re
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markdown_it import MarkdownIt

from ngramkit import example
from ngramkit.counts.counter import NgramCounter
from ngramkit.errors import NgramWarning, require
from ngramkit.report.figures import draw_figures
from ngramkit.report.findings import Findings
from ngramkit.report.folder import ReportFolder
from ngramkit.system.paths import FilePath, Url
from ngramkit.text.pipeline import Buffered, Tokenized, tokenized_blocks
from ngramkit.text.source import Source, Text
from ngramkit.text.tokenizers.subword_training import Subwords
from ngramkit.text.tokenizers.tokenizer import Tokenizer
from ngramkit.text.tokenizers.tokenizer_names import Steps, TokenizerLike, choose_tokenizer

_EXAMPLE = {
    "Emma, Sense and Sensibility": example.TRAIN,
    "dev1: Persuasion": example.DEV1,
    "dev2: Moby Dick": example.DEV2,
}


def write_report(
    output: FilePath,
    texts: Mapping[str, Text] | None = None,
    *,
    tokenizer: TokenizerLike | None = None,
    normalize: Steps = (),
    language: str | None = None,
    encoding: str = "utf-8",
    **counting: Any,
) -> Path | Url:
    """Run the whole study on some texts, and write it up as a page with figures and tables.

    Args:
        output: The folder for `report.html`, `report.md`, the PNG figures and the CSV tables. An
            earlier report there is replaced, but no other file is.
        texts: The texts by name: first the training text, and then at least one dev text. By
            default, the bundled novels.
        tokenizer: A tokenizer or its name. By default `"whitespace"`, or `"prose"` for the novels.
        normalize: Changes to the texts, as for `NgramCounter`.
        language: Their language, as for `NgramCounter`.
        encoding: The encoding of any files that are read.
        **counting: More arguments for `NgramCounter`, such as `order`.

    Returns:
        The path of `report.html`.

    Examples:
        >>> from ngramkit.report import write_report
        >>> texts = {"train": ["a b", "a c", "b c"], "dev": ["a b", "c a"]}
        >>> write_report("study", texts, order=1).name
        'report.html'
    """
    default_tokenizer = "prose" if texts is None else "whitespace"
    chosen = choose_tokenizer(tokenizer or default_tokenizer, normalize, language)
    texts = _EXAMPLE if texts is None else texts
    require(len(texts) > 1, "a report needs a training text and at least one dev text")
    given = (Source.of(text).text for text in texts.values())
    files_read = [text for text in given if isinstance(text, str | os.PathLike)]
    folder = ReportFolder(output, files_read)
    counter, tokenized = _count_and_tokenize(texts, chosen, encoding, counting)

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NgramWarning)
        findings = Findings(counter, tokenized)
        figures = {f"{name}.png": png for name, png in draw_figures(findings)}
    notes = dict.fromkeys(str(note.message) for note in caught if note.category is NgramWarning)

    def data_url(name: str) -> str:
        return "data:image/png;base64," + base64.b64encode(figures[name]).decode()

    def markdown(figure_url: Callable[[str], str]) -> str:
        return _render("report.md", _markdown_text, found=findings, notes=notes, figure=figure_url)

    # The HTML page embeds its figures, and the Markdown page links to their files.
    converter = MarkdownIt("commonmark", {"html": False}).enable("table")
    body = converter.render(markdown(data_url))
    files = {
        **figures,
        **{f"{name}.csv": _csv(table) for name, table in findings.tables.items()},
        "report.md": markdown(str).encode(errors="replace"),
        "report.html": _render("report.html", str, body=body).encode(errors="replace"),
    }
    return folder.write(files)


def _count_and_tokenize(
    texts: Mapping[str, Text], tokenizer: Tokenizer, encoding: str, counting: dict[str, Any]
) -> tuple[NgramCounter, dict[str, Tokenized]]:
    """Count the training text, and tokenize all. Each is read only once, as it may be a pipe."""
    (name, training), *devs = texts.items()
    if isinstance(tokenizer.splitter, Subwords):  # It is trained when the text is counted.
        training = Buffered.of(training, encoding)
    else:
        training = Tokenized(tokenized_blocks(training, tokenizer, encoding))
    counter = NgramCounter(training, tokenizer=tokenizer, encoding=encoding, **counting)
    return counter, {
        name: Tokenized(tokenized_blocks(text, counter.tokenizer, encoding))
        for name, text in [(name, training), *devs]
    }


def _render(template: str, escape: Callable[[Any], str], **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ngramkit.report", "."),
        undefined=jinja2.StrictUndefined,
        finalize=escape,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(f"{template}.jinja").render(values)


def _markdown_text(value: Any) -> str:
    """Escape a value for Markdown. Every value in the page passes through here."""
    return re.sub(r"([\\`*_\[\]<>|&~$#!@])", r"\\\1", " ".join(str(value).split()))


def _csv(table: pd.DataFrame) -> bytes:
    def as_text(cell: Any) -> Any:
        # A spreadsheet would run these as formulas.
        if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")):
            return f"'{cell}"
        return cell

    text = table.map(as_text).to_csv(index=False, float_format="%.6g", lineterminator="\n")
    # Without a byte order mark, Excel would not read the file as UTF-8.
    return text.encode("utf-8-sig", errors="replace")
