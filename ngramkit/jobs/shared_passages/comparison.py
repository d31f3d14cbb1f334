"""`overlap`: streaming one text past the index of another."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ngramkit.engine.jobs.suffix_automaton import note_matches
from ngramkit.engine.workspace.workspace import Workspace
from ngramkit.errors import NgramError, require, require_whole, warn, warn_of_record
from ngramkit.jobs.filtering.passes import require_fit
from ngramkit.jobs.shared_passages.index import Hits, Index, Shared
from ngramkit.system.output import check_output
from ngramkit.system.paths import FilePath, identity, name_of
from ngramkit.text.blocks import peek, without_marks
from ngramkit.text.documents import Documents
from ngramkit.text.file_blocks import check_text
from ngramkit.text.inputs import inputs, is_file
from ngramkit.text.pipeline import document_inputs, documents_of
from ngramkit.text.records.interface import Records
from ngramkit.text.records.lines import Lines
from ngramkit.text.records.opening import open_records
from ngramkit.text.source import Sentence, Source, Text
from ngramkit.text.tokenizers.tokenizer_names import Steps, TokenizerLike, given_tokenizer

_EXPECTED = "give a list of documents"


class Overlap(NamedTuple):
    """What `overlap` found. Each table has a row per document, in order.

    A row has the document's `source`, `row` and `id`; its number of `tokens`, and the `share` of
    them that are in an n-gram of the other text; the `passage` that is the `longest` in both, in
    tokens; and where the other text has that: `other_source`, `other_row` and `other_id`.

    Attributes:
        first: The table for the first text.
        second: That for the second, or None if its documents went to an `output`.

    Examples:
        >>> import ngramkit as nk
        >>> nk.overlap(["a b c d"], ["x", "y a b c"], order=2).first.other_row.tolist()
        [1]
    """

    first: pd.DataFrame
    second: pd.DataFrame | None


def overlap(
    first: Text,
    second: Text,
    order: int = 13,
    *,
    tokenizer: TokenizerLike = "prose",
    normalize: Steps = (),
    whole_files: bool = False,
    output: FilePath | None = None,
    max_share: float = 1,
    prefix: str = "",
    skip_bad: bool = False,
    client: Any = None,
    temp_dir: FilePath | None = None,
) -> Overlap:
    """Find what two texts share, as in plagiarism or in a test set that leaked into training data.

    Args:
        first: The documents to index, which are held in memory: strings or lists of tokens, or a
            table, a `Path` or a `Source`, whose rows or lines are the documents.
        second: The documents to stream past them, in any of those forms.
        order: The fewest tokens in a row that count as shared.
        tokenizer: As for `NgramCounter`. The default ignores case and punctuation.
        normalize: Changes to both texts, as for `NgramCounter`.
        whole_files: Whether each file is one document.
        output: A file to which the second text's files are copied, with each document's share
            added as `overlap`. Memory then does not grow with that text.
        max_share: Leave documents with a larger share than this out of the `output`.
        prefix: A prefix for the name of the added field.
        skip_bad: Whether to warn about a bad record of the second text and go on. Rows then count
            the good ones.
        client: A Dask client, whose workers then do the matching.
        temp_dir: With a `client`, a folder that all its workers can reach.

    Returns:
        An `Overlap`, with a table for each text.

    Examples:
        >>> import ngramkit as nk
        >>> found = nk.overlap(["To be, or not to be."], ["Or not to stay?"], order=3)
        >>> found.second[["share", "longest", "passage"]].values.tolist()
        [[0.75, 3, 'or not to']]
    """
    require(output is not None or max_share == 1, "max_share needs an output to leave them out of")
    comparison = Comparison(first, order, tokenizer, normalize, whole_files)
    copy = None if output is None else Copy(output, max_share, prefix)
    batches = comparison.stream(second, copy, skip_bad, Workspace(None, temp_dir, client))
    kept = [batch for batch in batches if output is None]
    return Overlap(comparison.first_table(), comparison.table(kept) if output is None else None)


class Places(NamedTuple):
    """Where some consecutive documents are."""

    source: str
    first_row: int
    size: int
    ids: Sequence[Any] | None

    def of_one(self, index: int) -> Places:
        ids = None if self.ids is None else [self.ids[index]]
        return Places(self.source, self.first_row + index, 1, ids)


class Copy(NamedTuple):
    """Where and how the second text is written again."""

    output: FilePath
    max_share: float
    prefix: str

    @property
    def field(self) -> str:
        return f"{self.prefix}overlap"


class Compared(NamedTuple):
    """A batch of the second text."""

    places: Places
    shared: Shared


class _Job(NamedTuple):
    input: int  # The input's number.
    records: Records | None  # None if the batch is `Documents` already.
    batch: Any


class _Done(NamedTuple):
    input: int
    places: Places  # The first row is not yet known.
    shared: Shared
    hits: Hits
    written: Any
    faults: list[str]


class Comparison:
    """`stream` the second text once, and then ask for the `first_table`."""

    def __init__(
        self,
        first: Text,
        order: int,
        tokenizer: TokenizerLike,
        normalize: Steps,
        whole_files: bool,
    ) -> None:
        require_whole("order", order, 1)
        chosen = given_tokenizer(tokenizer, normalize)
        assert chosen
        self._whole_files = whole_files
        sources = _inputs(first)
        self._files = [source.text for source in sources if is_file(source.text)]
        places = []

        def batches() -> Iterator[Sequence[Sentence]]:
            for batch in chain.from_iterable(map(self._documents, sources)):
                places.append(Places(batch.source, batch.first_row, len(batch.texts), batch.ids))
                yield batch.texts

        self._index = Index(batches(), chosen, int(order))
        self._first_places = _place_table(places)
        self._reached = self._index.nothing_reached()
        # Of the second text's documents, by their numbers, only those that some passage is from.
        self._other_places: dict[int, Places] = {}

    def stream(
        self, second: Text, copy: Copy | None, skip_bad: bool, workspace: Workspace
    ) -> Iterator[Compared]:
        sources = _inputs(second)
        files = [source.text for source in sources]
        own = {identity(file) for file in self._files} - {None}
        if any(identity(file) in own for file in files if is_file(file)):
            warn("a file is in both texts, so its documents match themselves, and hide any others")
        if copy is not None:
            require(0 <= copy.max_share <= 1, f"a share is from 0 to 1, not {copy.max_share}")
            require(all(map(is_file, files)), "for an output, the second text must be files")
            require(not self._whole_files, "whole files cannot be copied to an output")
            check_output(copy.output, [*files, *self._files])
        first_job, jobs = peek(self._jobs(sources, copy))
        work = partial(_compare, self._index, copy, skip_bad)
        rows, total = [0] * len(sources), 0
        with ExitStack() as stack:
            if copy is not None and first_job and first_job.records:
                write = stack.enter_context(first_job.records.writer(copy.output, files))
            for done in self._index.tokenizer.map(work, jobs, workspace):
                places = done.places._replace(first_row=rows[done.input])
                states, lengths, documents = done.hits
                is_record = note_matches(self._reached, states, lengths, total + documents)
                for document in np.unique(documents[is_record]).tolist():
                    self._other_places[total + document] = places.of_one(document)
                for fault in done.faults:
                    warn_of_record(f"left out {fault}")
                if done.written is not None:
                    write(done.written)
                rows[done.input] += places.size
                total += places.size
                yield Compared(places, done.shared)

    def table(self, batches: Sequence[Compared]) -> pd.DataFrame:
        """The rows of some batches of the second text."""
        no_documents = Shared(*np.empty((4, 0), np.int64))
        columns = zip(no_documents, *(batch.shared for batch in batches), strict=True)
        shared = Shared(*map(np.concatenate, columns))
        others = self._index.ends.searchsorted(shared.passage_ends[shared.longest > 0])
        own_places = _place_table([batch.places for batch in batches])
        return self._table(own_places, shared, self._first_places.take(others))

    def first_table(self) -> pd.DataFrame:
        shared, others = self._index.own_share(self._reached)
        places = [self._other_places[other] for other in others[shared.longest > 0].tolist()]
        return self._table(self._first_places, shared, _place_table(places))

    def _table(self, places: pd.DataFrame, shared: Shared, others: pd.DataFrame) -> pd.DataFrame:
        """`others` has a place for each document that shares a passage."""
        # Each document's row in `others`. With -1, `take` gives a missing value.
        rows = np.where(shared.longest > 0, np.cumsum(shared.longest > 0) - 1, -1)
        others = others.astype({"row": "Int64"}).add_prefix("other_")
        passages = pd.array(self._index.passages(shared), "str")
        return places.assign(
            tokens=shared.tokens,
            share=shared.shares,
            longest=shared.longest,
            passage=passages.take(rows, allow_fill=True, fill_value=""),
            other_source=others.other_source.array.take(rows, allow_fill=True),
            other_row=others.other_row.array.take(rows, allow_fill=True),
            other_id=pd.Series(np.append(others.other_id.to_numpy(), [None])[rows], dtype=object),
        )

    def _documents(self, source: Source) -> Iterable[Documents]:
        batches = documents_of(source, _EXPECTED)
        if not self._whole_files:
            return batches
        require(is_file(source.text), "whole_files needs files")
        texts = (text for batch in batches for text in batch.texts)
        whole = "\n".join(text if isinstance(text, str) else " ".join(text) for text in texts)
        return [Documents([whole], source=name_of(source.text))]

    def _jobs(self, sources: list[Source], copy: Copy | None) -> Iterator[_Job]:
        first_records = None
        for number, source in enumerate(sources):
            if self._whole_files or not is_file(source.text):
                yield from (_Job(number, None, batch) for batch in self._documents(source))
                continue
            records, batches = open_records(source, added=None if copy is None else (copy.field,))
            if copy is not None:
                first_records = first_records or records
                require_fit(records, first_records, copy.output)
                yield _Job(number, records, None)  # So that even an empty input has an output.
            yield from (_Job(number, records, batch) for batch in batches)


def _inputs(text: Text) -> list[Source]:
    if isinstance(text, list | tuple):  # This way, a list of files' names is refused.
        return list(inputs(Source.of(text)))
    return list(document_inputs(text, _EXPECTED))


def _compare(index: Index, copy: Copy | None, skip_bad: bool, job: _Job) -> _Done:
    """The work on one batch. For a `copy`, its records are made ready to be written."""
    records, batch, written = job.records, job.batch, None
    faults: list[str] = []
    if records is None or batch is None:
        documents = batch or Documents([])
        name, ids = documents.source, documents.ids
        shared, hits = index.compare(documents.texts)
    elif isinstance(records, Lines) and not records.source.ids and not (copy or skip_bad):
        check_text(batch, records.source.codec)  # Plain lines need no parsing.
        name, ids, lines = records.source.text, None, batch._replace(data=without_marks(batch.data))
        shared, hits = index.compare_tokens(index.tokenizer.by_line(lines).tokens())
    else:
        name, (parsed, texts, ids, faults) = records.source.text, records.parse(batch)
        if faults and not skip_bad:
            raise NgramError(f"{faults[0]}; to report bad records and go on, use --skip-bad")
        shared, hits = index.compare(texts)
        if copy is not None:
            keep = shared.shares <= copy.max_share
            written = records.annotate(parsed, keep, {copy.field: shared.shares})
    return _Done(job.input, Places(name, 0, len(shared.tokens), ids), shared, hits, written, faults)


def _place_table(parts: Sequence[Places]) -> pd.DataFrame:
    sizes = np.array([part.size for part in parts], np.int64)
    # A document's row is its index in this table, shifted by the same amount throughout its part.
    shifts = np.array([part.first_row for part in parts], np.int64) - (sizes.cumsum() - sizes)
    ids = np.empty(sizes.sum(), object)  # All None.
    for part, end in zip(parts, sizes.cumsum().tolist(), strict=True):
        if part.ids is not None:
            ids[end - part.size : end] = np.fromiter(part.ids, object)
    columns = {
        "source": pd.Categorical([part.source for part in parts]).repeat(sizes),
        "row": np.arange(sizes.sum()) + shifts.repeat(sizes),
        "id": pd.Series(ids, dtype=object, copy=False),
    }
    return pd.DataFrame(columns, copy=False)
