"""Reading the words of a word list, a lexicon, a symbol table or a subword vocabulary."""

import csv
import json
import re
import unicodedata
from typing import Any

from ngramkit.errors import NgramError, require, warn
from ngramkit.system.format_names import Format, format_of
from ngramkit.system.paths import FilePath, name_of
from ngramkit.text.file_blocks import read_blocks
from ngramkit.text.signatures import refuse_arpa

_COMMENT = re.compile(rb";;;( |$)|## \D")  # In CMU's dictionary, and in its toolkit's word lists.
_EPSILONS = {"<eps>", "<epsilon>", "<blk>"}
_DISAMBIGUATION_SYMBOL = re.compile(r"#\d+|#nonterm\S*")
_OTHER_PRONUNCIATION = re.compile(r"(.+)\(\d+\)")
_NO_BREAK_SPACE = "\u00a0".encode()
_HEADINGS = {"word", "words", "token", "tokens", "term"}


def read_word_list(path: FilePath, encoding: str) -> list[str]:
    """The first column's words, in order. A file of one line has all of its words taken."""
    name = name_of(path)
    data = b"\n".join(block.data for block in read_blocks(path, encoding))
    refuse_arpa(name, data)
    if format_of(path) is Format.JSON_LINES:
        return _from_json(data, name)
    if not unicodedata.is_normalized("NFC", data.decode()):
        warn(f"{name} is not in Unicode's composed form (NFC), so its words may not match a text's")
    if (
        b" " not in data
        and b"\t" not in data
        and data.count(_NO_BREAK_SPACE) > data.strip().count(b"\n")
    ):
        data = data.replace(_NO_BREAK_SPACE, b" ")  # Its columns were copied from a web page.
    lines = [line for line in data.split(b"\n") if line.strip() and not _COMMENT.match(line)]
    rows = [[cell.decode() for cell in line.split()] for line in lines]
    if format_of(path) is Format.CSV:
        rows = _csv_rows([line.decode().strip() for line in lines])
    elif format_of(path) is Format.TSV:
        rows = [line.decode().rstrip().split("\t") for line in lines]
    if len(rows) == 1:
        return rows[0]
    is_table = format_of(path) in (Format.CSV, Format.TSV)
    for column, heading in enumerate(rows[0] if rows and is_table else []):
        if heading.casefold() in _HEADINGS:
            return [row[column] for row in rows[1:] if column < len(row)]
    if all(len(row) == 1 for row in rows):
        return [word for (word,) in rows]
    has_lone_words = sum(len(row) == 1 for row in rows) > len(rows) / 100  # A lexicon has none.
    require(
        is_table or b"\t" in data or not (has_lone_words or _are_lines_of_words(rows)),
        f"{name} has several words per line, but is not a lexicon; put each on a line of its own",
    )
    return _word_column(rows)


def _word_column(rows: list[list[str]]) -> list[str]:
    # A rank or a count may come before the word.
    numbers_first = all(len(row) > 1 and row[0].isdecimal() for row in rows)
    column = 1 if numbers_first and not all(row[1].isdecimal() for row in rows) else 0
    words = [row[column] for row in rows]
    listed = set(words)
    if listed & _EPSILONS:  # A symbol table of Kaldi, OpenFst or k2.
        words = [w for w in words if not (w in _EPSILONS or _DISAMBIGUATION_SYMBOL.fullmatch(w))]
    return [
        word
        for word in words
        if not ((variant := _OTHER_PRONUNCIATION.fullmatch(word)) and variant[1] in listed)
    ]


def _are_lines_of_words(rows: list[list[str]]) -> bool:
    """Whether the later columns hardly ever repeat, as a lexicon's phones and numbers would."""
    later = [cell for row in rows for cell in row[1:] if not re.fullmatch(r"[-+\d.e]+", cell)]
    return len(later) > max(50, 2 * len(rows)) and len(set(later)) > 0.9 * len(later)


def _csv_rows(lines: list[str]) -> list[list[str]]:
    """Rows of equal width, or else one column, in which a comma or a quote may be a word."""
    for delimiter in ";,":
        rows = [next(csv.reader([line], delimiter=delimiter)) for line in lines]
        if len(set(map(len, rows))) == 1 and len(rows[0]) > 1:
            return [[cell.strip() for cell in row] for row in rows]
    is_quoted = re.compile(r'"([^"]|"")+"').fullmatch
    return [next(csv.reader([line])) if is_quoted(line) else [line] for line in lines]


def _from_json(data: bytes, name: str) -> list[str]:
    """A list of words, a vocab.json from words to ids, or the vocabulary in a tokenizer.json."""
    try:
        words: Any = json.loads(data)
        if isinstance(words, dict) and isinstance(words.get("model"), dict):
            words = words["model"]["vocab"]
        # A unigram tokenizer lists each piece with its score.
        listed = [word[0] if isinstance(word, list) else word for word in words]
        if not isinstance(words, str) and all(isinstance(word, str) for word in listed):
            return listed
    except ValueError, LookupError, TypeError, RecursionError:
        pass
    raise NgramError(f"{name} is not a JSON list of words, a vocab.json or a tokenizer.json")
