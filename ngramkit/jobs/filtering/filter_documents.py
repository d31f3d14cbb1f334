"""`filter_documents`: its arguments, and the order of its passes."""

import logging
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from itertools import islice
from math import inf
from typing import Any

from ngramkit.engine.array_types import Floats
from ngramkit.engine.workspace.workspace import Workspace
from ngramkit.errors import require
from ngramkit.jobs.filtering.criteria import Criteria, Ranked
from ngramkit.jobs.filtering.passes import BatchFilter, Passes
from ngramkit.jobs.filtering.shards import Shards, fingerprint
from ngramkit.jobs.filtering.summary import Filtered
from ngramkit.models.language_model import LanguageModel
from ngramkit.system.output import check_output
from ngramkit.system.paths import File, FilePath, is_regular, name_of
from ngramkit.text.file_blocks import encoding_of, file_chunks, normal_name
from ngramkit.text.inputs import inputs as inputs_of
from ngramkit.text.inputs import is_file
from ngramkit.text.source import Source


def filter_documents(
    model: LanguageModel | None,
    inputs: File | Source | Sequence[File | Source],
    output: FilePath | None = None,
    *,
    output_dir: FilePath | None = None,
    field: str | None = None,
    against: LanguageModel | None = None,
    min_perplexity: float = 0,
    max_perplexity: float = inf,
    max_difference: float = inf,
    max_oov: float | None = None,
    best: float | None = None,
    buckets: int | None = None,
    rank_by: str | None = None,
    skip_bad: bool = False,
    prefix: str = "",
    encoding: str = "utf-8",
    client: Any = None,
    temp_dir: FilePath | None = None,
) -> Filtered:
    """Copy the documents that pass every given test, adding each one's `perplexity`.

    Args:
        model: A model of the text that is wanted. With None, the inputs' stored scores are used.
        inputs: A file, folder, pattern or `Source`, or a list of them. Each line or record is a
            document.
        output: The file to write, in the format and order of the inputs.
        output_dir: Instead, a folder in which to write one file per input. Those that are already
            whole are skipped, so a stopped run can be resumed.
        field: The field or column that holds the text, as for `Source`.
        against: A model of general text. With it, each document's `entropy_difference` is added
            too: see `entropy_differences`.
        min_perplexity: Drop documents whose perplexity is below this.
        max_perplexity: Drop documents whose perplexity is above this.
        max_difference: Drop documents whose entropy difference is above this. It needs `against`.
        max_oov: Drop documents in which more than this fraction of the words is unknown to `model`.
        best: Keep only this fraction of all documents: those with the lowest entropy difference
            if there is one, or else the lowest perplexity. The inputs are then read twice.
        buckets: Rank the documents in that way, divide them into this many equal groups, and add
            each one's `bucket`: `head`, `middle` or `tail` for three, and otherwise a number from
            1.
        rank_by: `"perplexity"` or `"difference"`, to choose what `best` and `buckets` go by.
        skip_bad: Whether to warn about a bad record and go on, instead of raising an error.
        prefix: A prefix for the names of the added fields.
        encoding: The encoding of text inputs. The output is UTF-8.
        client: A Dask client, whose workers then do the scoring.
        temp_dir: The folder for temporary files, such as the copy of a pipe that `best` needs.

    Returns:
        A `Filtered`, with the counts of documents and the quantiles of their scores.

    Examples:
        >>> import ngramkit as nk
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
        >>> from pathlib import Path
        >>> with open("pool.txt", "w") as pool:
        ...     print("a b", file=pool)
        ...     print("c a", file=pool)
        >>> nk.filter_documents(model, "pool.txt", "kept.txt", max_perplexity=5)
        Filtered(documents=2, kept=1, bad=0)
        >>> Path("kept.txt").read_text().split()[1:]  # After its perplexity
        ['a', 'b']
    """
    criteria = Criteria(
        min_perplexity, max_perplexity, max_difference, max_oov, best, buckets, rank_by
    )
    require((output is None) != (output_dir is None), "give either an output or an output folder")
    if model is None:
        require(against is None and max_oov is None, "--against and --max-oov need a model")
    else:
        require(
            against is not None or max_difference == inf,
            "a maximum difference needs a general model to compare with; give one with --against",
        )
    models = [each for each in (model, against) if each is not None]
    batch_filter = BatchFilter(models, criteria, prefix, skip_bad)
    sources = _sources(inputs, Source(None, field=field, encoding=encoding), batch_filter.added)
    files = [source.text for source in sources]

    shards = None
    if output_dir is not None:
        settings = {
            "model": list(map(fingerprint, models)),
            **asdict(criteria),
            "prefix": prefix,
            **vars(replace(sources[0], text=None, encoding=normal_name(sources[0].codec))),
        }
        shards = Shards(output_dir, files, settings, spanning=criteria.needs_ranking)
        outputs: Sequence[Any] = shards.outputs
    else:
        outputs = [output] * len(sources)
        check_output(outputs[0], files)

    with ExitStack() as stack:
        if criteria.needs_ranking:
            sources = [_rereadable(source, stack, temp_dir) for source in sources]
        passes = Passes(batch_filter, sources, outputs, Workspace(client=client, temp_dir=temp_dir))
        ranks = _ranks(passes, criteria, shards) if criteria.needs_ranking else {}
        if shards is None:
            return Filtered.total(passes.write(range(len(sources)), ranks))
        return _write_shards(passes, ranks, shards)


def _sources(inputs: Any, options: Source, added: Sequence[str]) -> list[Source]:
    listed = inputs if isinstance(inputs, list | tuple) else [inputs]
    sources = [source for each in listed for source in inputs_of(options.reading(each))]
    require(sources, "give one or more inputs")
    for source in sources:
        require(is_file(source.text), "the inputs must be files; for a list, use perplexities")
        require(
            source.field not in added,
            f"{source.field!r} is also the name of a score to be added; rename those with --prefix",
        )
    return sources


def _ranks(passes: Passes, criteria: Criteria, shards: Shards | None) -> dict[int, list[Ranked]]:
    """The first pass: for each input, where the documents of each batch stand among all."""
    numbers = range(len(passes.inputs))
    scores: dict[int, list[Floats]] = {}
    for number in numbers:
        if shards and (saved := shards.saved_scores(number)) is not None:
            scores[number] = saved
    for number, batches in passes.scores([number for number in numbers if number not in scores]):
        scores[number] = batches
        if shards:
            shards.save_scores(number, batches)
    ranked = iter(criteria.ranked([batch for number in numbers for batch in scores[number]]))
    return {number: list(islice(ranked, len(scores[number]))) for number in numbers}


def _write_shards(passes: Passes, ranks: dict[int, list[Ranked]], shards: Shards) -> Filtered:
    numbers = range(len(passes.inputs))
    earlier = [shards.finished(number, ranks.get(number, [])) for number in numbers]
    whole = [summary for summary in earlier if summary is not None]
    if whole:
        logging.getLogger("ngramkit").info(
            "%d of %d outputs are already whole", len(whole), len(numbers)
        )

    def finish(number: int, summary: Filtered) -> None:
        shards.write_receipt(number, ranks.get(number, []), summary)

    written = passes.write(
        [number for number in numbers if earlier[number] is None], ranks, finish, shards.note_size
    )
    return Filtered.total([*whole, *written])


def _rereadable(source: Source, stack: ExitStack, folder: FilePath | None) -> Source:
    """A pipe can be read only once, so it is copied to a temporary file."""
    file = source.text
    if is_regular(file):
        return source
    copy: Any = stack.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
    copy.writelines(file_chunks(file))
    copy.seek(0)
    copy.raw.name = name_of(file)
    return replace(source, text=copy, encoding=encoding_of(file, source.codec))
