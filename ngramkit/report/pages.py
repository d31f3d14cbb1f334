"""`write_report`: the findings as files. The HTML page is made from the Markdown template too."""

import base64
import html
import logging
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import jinja2
from markdown_it import MarkdownIt

from ngramkit import example
from ngramkit.errors import NgramWarning, require, require_whole
from ngramkit.models.language_model import LanguageModel
from ngramkit.report.figures import draw_figures
from ngramkit.report.findings import Findings
from ngramkit.report.folder import MARKS, ReportFolder
from ngramkit.report.texts import count_and_tokenize, is_prose, label_of, read_texts
from ngramkit.system.folders import text_files
from ngramkit.system.paths import FilePath, Url
from ngramkit.system.spreadsheets import BYTE_ORDER_MARK, as_csv
from ngramkit.text.source import Source, Text
from ngramkit.text.tokenizers.tokenizer_names import Steps, TokenizerLike, choose_tokenizer

_SENTENCE = "<p>COLOURED SENTENCE</p>"  # Where the HTML page has what Markdown cannot hold.
_EXAMPLE = {
    "Emma, Sense and Sensibility": example.TRAIN,
    "dev1: Persuasion": example.DEV1,
    "dev2: Moby Dick": example.DEV2,
}


def write_report(
    output: FilePath,
    texts: Mapping[str, Text] | Text | None = None,
    *,
    title: str = "An n-gram study",
    seed: int = 0,
    tokenizer: TokenizerLike | None = None,
    normalize: Steps = (),
    language: str | None = None,
    with_models: Mapping[str, LanguageModel] | None = None,
    encoding: str = "utf-8",
    **counting: Any,
) -> Path | Url:
    """Run the whole study on some texts, and write it up as a page with figures and tables.

    Args:
        output: The folder for `report.html`, `report.md`, the PNG figures and the CSV tables. An
            earlier report there is replaced, but no other file is.
        texts: The texts by name: first the training text, and then the dev texts. Of a single text,
            which needs no name, the last tenth is held out. By default, the bundled novels.
        title: The page's title.
        seed: The seed of the generated sentences, and of the choice of a worked example.
        tokenizer: A tokenizer or its name. By default it is `"prose"` if the training text looks
            like running prose or has a `language`, and otherwise `"whitespace"`.
        normalize: Changes to the texts, as for `NgramCounter`.
        language: Their language, as for `NgramCounter`.
        with_models: Models of any kind, by name, to compare with the counted ones on the first dev
            text.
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
    require_whole("seed", seed, 0)
    texts = _EXAMPLE if texts is None else texts
    named = texts if isinstance(texts, Mapping) else {label_of(texts): texts}
    require(named, "a report needs a text")
    given = (Source.of(text).text for text in named.values())
    paths = [text for text in given if isinstance(text, str | os.PathLike)]
    require(not with_models or len(named) > 1, "to compare models, give a dev text of its own")
    read_files = [file for path in paths for file in text_files(path, quiet=True)]
    folder = ReportFolder(output, read_files, compares_models=bool(with_models))

    buffered = read_texts(named, encoding)
    if tokenizer is None:
        tokenizer = "prose" if language or is_prose(next(iter(buffered.values()))) else "whitespace"
        logging.getLogger("ngramkit").info("reading the texts with --tokenizer %s", tokenizer)
    chosen = choose_tokenizer(tokenizer, normalize, language)
    counter, tokenized = count_and_tokenize(buffered, chosen, {**counting, "encoding": encoding})
    train_and_dev = list(buffered.values())[:2] if with_models else []
    del buffered

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NgramWarning)
        findings = Findings(counter, tokenized, seed)
        if with_models:
            findings.compare(with_models, *train_and_dev)
        files = {f"{name}.png": png for name, png in draw_figures(findings)}
    for name, table in findings.tables.items():
        files[f"{name}.csv"] = BYTE_ORDER_MARK + as_csv(table)
    notes = _notes(str(note.message) for note in caught if note.category is NgramWarning)

    def markdown(*, for_html: bool) -> str:
        values = {"title": title, "found": findings, "notes": notes, "for_html": for_html}
        return _render("report.md", _markdown_text, **values)

    body = MarkdownIt("commonmark", {"html": False}).enable("table").render(markdown(for_html=True))
    sentence = _render("sentence.html", _html_text, words=findings.tables["surprisal"])
    body = _with_files_inside(body, files).replace(_SENTENCE, sentence)
    page = _render(
        "report.html", str, title=_html_text(title), mark=MARKS["report.html"], body=body
    )
    files["report.md"] = f"{MARKS['report.md']}\n{markdown(for_html=False)}".encode(
        errors="replace"
    )
    files["report.html"] = page.encode(errors="replace")
    return folder.write(files)


def _notes(messages: Iterable[str]) -> list[str]:
    """The warnings as sentences, with one for all the orders at which an estimate failed alike."""
    orders_of: dict[str, set[int]] = defaultdict(set)
    for message in messages:
        match = re.fullmatch(r"at order ([\d, ]+): (.*)", message)
        orders_of[match[2] if match else message].update(
            map(int, match[1].split(",")) if match else ()
        )
    notes = []
    for message, orders in orders_of.items():
        *others, last = [f"{order}-grams" for order in sorted(orders)] or [""]
        listed = f"{', '.join(others)} and {last}" if others else last
        notes.append(
            f"For {listed}, {message}." if orders else f"{message[0].upper()}{message[1:]}."
        )
    return notes


def _with_files_inside(body: str, files: Mapping[str, bytes]) -> str:
    """Embed the figures and the tables. Users' text cannot match, as its quotes are escaped."""

    def embedded(match: re.Match[str]) -> str:
        attribute, name = match.groups()
        data = base64.b64encode(files[name]).decode()
        if attribute == "src":
            return f'src="data:image/png;base64,{data}"'
        return f'download="{name}" href="data:text/csv;base64,{data}"'

    return re.sub(r'(src|href)="([\w-]+\.(?:png|csv))"', embedded, body)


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


def _html_text(value: Any) -> str:
    return html.escape(str(value))
