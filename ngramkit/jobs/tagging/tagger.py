"""`Tagger`: a part-of-speech tagger whose tag model is an `NgramModel`."""

import math
import os
import threading
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from ngramkit.counts.counter import NgramCounter
from ngramkit.engine.jobs.viterbi import Memo, best_tags
from ngramkit.errors import NgramError, require, require_whole
from ngramkit.formats.ngk import Contents, check, read_ngk, write_ngk
from ngramkit.jobs.tagging.word_model import WordModel
from ngramkit.models.ngram_model import NgramModel
from ngramkit.smoothing import Smoothing
from ngramkit.system.format_names import Format, checked_format
from ngramkit.system.paths import FilePath, name_of
from ngramkit.text.blocks import peek
from ngramkit.text.inputs import inputs, is_file
from ngramkit.text.items import as_sentence, iterate
from ngramkit.text.pipeline import Tokenized
from ngramkit.text.source import Sentence, Source
from ngramkit.text.tokenizers.prose import Prose
from ngramkit.text.tokenizers.tokenizer import MARKER_SPELLINGS, Whitespace
from ngramkit.text.treebanks import MISSING, tag_column, trees

Tagged = list[tuple[str, str]]
TaggedText = Iterable[Sequence[tuple[str, str]]] | FilePath | Source

AS_TYPED = Prose(lowercase=False, keep_punctuation=True)


class Tagger:
    """A part-of-speech tagger: a hidden Markov model, decoded by the Viterbi algorithm.

        tags = argmax Π P(tag | the tags before it) P(word | tag)

    An unknown word is judged by its suffix and its capitals. After `fit`, `tag_model` is the
    `NgramModel` of the tags.

    Args:
        order: The order of the tag model. With 1, each word gets its commonest tag.
        smoothing: The tag model's smoothing method or its name, as for `NgramModel`.
        beam: Paths that are this many times less likely than the best so far are dropped. With
            `math.inf`, the search is exact.

    Examples:
        >>> import ngramkit as nk
        >>> tagged = [[("we", "PRON"), ("fish", "VERB")], [("the", "DET"), ("fish", "NOUN")]]
        >>> nk.Tagger(order=2).fit(tagged).tag(["the", "fish"])
        [('the', 'DET'), ('fish', 'NOUN')]
    """

    tag_model: NgramModel
    field = "upos"  # The column of CoNLL-U that it was fitted on.

    def __init__(
        self, order: int = 3, smoothing: Smoothing | str = "witten-bell", *, beam: float = 200
    ) -> None:
        require_whole("order", order, 1)
        require(beam >= 1, f"beam must be 1 or more, not {beam}")
        self.order, self.smoothing, self.beam = int(order), smoothing, beam

    def fit(self, sentences: TaggedText) -> Self:
        """Count the words and the tags of a tagged corpus.

        Args:
            sentences: Lists of pairs of a word and its tag, as NLTK's corpora give them. Or CoNLL-U
                files, whose `upos` column is used unless a `Source` names another `field`.

        Returns:
            This tagger.

        Examples:
            >>> import ngramkit as nk
            >>> tagger = nk.Tagger(order=2).fit([[("the", "DET"), ("fish", "NOUN")]])
            >>> tagger.tag_model.predict("DET", top=1)[0][0]
            'NOUN'
        """
        words, tags, self.field = _columns(sentences, Tagger.field)
        require(words, "there is nothing to fit on: no sentence has a tagged word")
        all_words, all_tags = list(chain.from_iterable(words)), list(chain.from_iterable(tags))
        if reserved := {*MARKER_SPELLINGS, ""}.intersection(all_tags):
            raise NgramError(f"{min(reserved)!r} cannot be a tag; rename it")
        counter = NgramCounter(Tokenized([Whitespace().pack(tags)]), self.order)
        tag_model = NgramModel(counter, self.smoothing if self.order > 1 else "mle")
        rows: dict[str, int] = {}
        word_ids = [rows.setdefault(word, len(rows)) for word in all_words]
        tag_ids = list(map(counter.vocabulary.ids.__getitem__, all_tags))
        counts = csr_array((np.ones(len(word_ids), np.int64), (word_ids, tag_ids)))
        return self._set_up(tag_model, list(rows), counts)

    def tag(self, tokens: Sentence) -> Tagged:
        """Tag one sentence.

        Args:
            tokens: A list of words. A string is split into words and punctuation marks.

        Returns:
            A pair of each word and its tag.

        Examples:
            >>> import ngramkit as nk
            >>> tagger = nk.Tagger().fit([[("Dogs", "NOUN"), ("barked", "VERB"), (".", "PUNCT")]])
            >>> tagger.tag("Cats walked.")
            [('Cats', 'NOUN'), ('walked', 'VERB'), ('.', 'PUNCT')]
        """
        return self.tag_sents([tokens])[0]

    def tag_sents(self, sentences: Iterable[Sentence]) -> list[Tagged]:
        """Tag many sentences, which is faster than one at a time.

        Args:
            sentences: Each as for `tag`.

        Returns:
            For each sentence, what `tag` gives.

        Examples:
            >>> import ngramkit as nk
            >>> tagger = nk.Tagger().fit([[("the", "DET"), ("fish", "NOUN")]])
            >>> tagger.tag_sents([["fish"], []])
            [[('fish', 'NOUN')], []]
        """
        require(hasattr(self, "tag_model"), "this tagger is not fitted; call fit first")
        split = [
            AS_TYPED.split(each) if isinstance(each, str) else as_sentence(each, "a sentence")
            for each in iterate(sentences, "give a list of sentences")
        ]
        tokens, ends = list(chain.from_iterable(split)), list(accumulate(map(len, split)))
        if not all(issubclass(kind, str) for kind in set(map(type, tokens))):
            token = next(token for token in tokens if not isinstance(token, str))
            raise NgramError(f"words must be strings, but one is {token!r:.40}")
        if not hasattr(self._per_thread, "memo"):
            self._per_thread.memo = Memo.empty()
        tag_ids = best_tags(
            self.tag_model.layout,
            self._word_model.emissions,
            self._per_thread.memo,
            self._word_model.rows(tokens),
            np.array(ends, np.int64),
            math.log10(self.beam),
        )
        tags = map(self.tag_model.vocabulary.words.__getitem__, tag_ids.tolist())
        pairs = list(zip(tokens, tags, strict=True))
        return [pairs[start:end] for start, end in pairwise([0, *ends])]

    def tags(self, tokens: Sentence) -> list[str]:
        """The tags alone. As a `tokenizer=`, this method gives part-of-speech n-grams.

        Args:
            tokens: One sentence, as for `tag`.

        Returns:
            Each word's tag.

        Examples:
            >>> import ngramkit as nk
            >>> tagger = nk.Tagger().fit([[("the", "DET"), ("fish", "NOUN")]])
            >>> nk.NgramCounter(["the fish"], order=2, tokenizer=tagger.tags)["DET", "NOUN"]
            1
        """
        return [tag for _, tag in self.tag(tokens)]

    def accuracy(self, gold: TaggedText) -> float:
        """Measure the tagger on a tagged corpus.

        Args:
            gold: The sentences with their right tags, as for `fit`.

        Returns:
            The share of words that are tagged rightly.

        Examples:
            >>> import ngramkit as nk
            >>> tagger = nk.Tagger().fit([[("the", "DET"), ("fish", "NOUN")]])
            >>> tagger.accuracy([[("the", "DET"), ("fish", "VERB")]])
            0.5
        """
        words, tags, _ = _columns(gold, self.field)
        require(words, "there is nothing to measure: no sentence has a tagged word")
        pairs = zip(chain(*self.tag_sents(words)), chain(*tags), strict=True)
        return sum(found == right for (_, found), right in pairs) / sum(map(len, words))

    def save(self, path: FilePath) -> None:
        """Write the tagger to a file.

        Args:
            path: A name that ends in `.ngk`.

        Examples:
            >>> import ngramkit as nk
            >>> nk.Tagger().fit([[("the", "DET"), ("fish", "NOUN")]]).save("tagger.ngk")
        """
        require(hasattr(self, "tag_model"), "this tagger is not fitted; call fit first")
        require(checked_format(path) is Format.NGK, f"{name_of(path)}: a tagger is saved as .ngk")
        spellings = "\0".join(self._words).encode()
        require(spellings.count(0) < len(self._words), "a word holds a NUL; remove it first")
        beam = None if self.beam == math.inf else float(self.beam)
        contents = Contents.of_parts(
            [self.tag_model.contents()],
            {"kind": "tagger", "field": self.field, "beam": beam},
            spellings=np.frombuffer(spellings, np.uint8),
            bounds=self._counts.indptr.astype(np.int64),
            tags=self._counts.indices.astype(np.int32),
            counts=self._counts.data,
        )
        write_ngk(path, contents.with_tokenizer(Whitespace()))

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Open a saved tagger.

        Args:
            path: The file that `save` wrote.

        Returns:
            The tagger.

        Examples:
            >>> import ngramkit as nk
            >>> nk.Tagger().fit([[("the", "DET"), ("fish", "NOUN")]]).save("tagger.ngk")
            >>> nk.Tagger.load("tagger.ngk").tags(["the"])
            ['DET']
        """
        with read_ngk(path) as contents:
            require(
                contents.field("kind", str) == "tagger", "it is not a tagger; make one with tag"
            )
            parts = list(contents.parts())
            check(len(parts) == 1, "parts")
            tag_model = NgramModel.from_contents(parts[0], Whitespace())
            spellings = contents.array("spellings", np.uint8).tobytes()
            words = spellings.decode(errors="replace").split("\0")
            tags = contents.ids("tags", tag_model.vocabulary.end)
            counts = contents.array("counts", np.int64, size=len(tags))
            bounds = contents.array("bounds", np.int64, size=len(words) + 1)
            check(bounds[0] == 0 and bounds[-1] == len(tags), "bounds")
            check((bounds[1:] > bounds[:-1]).all() and len(set(words)) == len(words), "bounds")
            check(counts.min() > 0 and counts.max() < 2**40, "counts")
            beam = contents.field("beam", float | None) or math.inf
            tagger = cls(tag_model.order, tag_model.settings["smoothing"], beam=beam)
            tagger.field = tag_column(contents.field("field", str))
            return tagger._set_up(tag_model, words, csr_array((counts, tags, bounds), copy=True))

    def _set_up(self, tag_model: NgramModel, words: list[str], counts: Any) -> Self:
        highest_order = int(63 / math.log2(tag_model.vocabulary.id_count + 2))
        require(
            tag_model.order <= highest_order,
            f"with this many tags, the order can be at most {highest_order}",
        )
        self.tag_model, self._words, self._counts = tag_model, words, counts
        self._word_model = WordModel(words, counts)
        self._per_thread = threading.local()
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_per_thread"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _per_thread=threading.local())

    def __repr__(self) -> str:
        if not hasattr(self, "tag_model"):
            return f"<Tagger: order {self.order}, not fitted>"
        sizes = f"{self.tag_model.vocabulary.end:,} tags, {len(self._words):,} words"
        return f"<Tagger: order {self.order}, {sizes}>"


def _columns(text: TaggedText, field: str) -> tuple[list[list[str]], list[list[str]], str]:
    """The words and the tags of each sentence that has any, and the tags' column."""
    words, tags = [], []
    source = Source.of(text)
    first, items = None, source.text
    if not is_file(items):
        first, items = peek(iterate(items, "give tagged sentences, or CoNLL-U files"))
    require(
        not isinstance(first, str), "give lists of (word, tag), or files as pathlib.Path objects"
    )
    if is_file(items) or isinstance(first, os.PathLike | Source):
        for file in inputs(source.reading(items)):
            field = tag_column(file.field or field)
            for tree in trees(file):
                own = tree.column(field)
                if MISSING in own:
                    raise NgramError(
                        f"{tree.location(own.index(MISSING))}: this word has no {field}"
                    )
                words.append(tree.column("form"))
                tags.append(own)
    else:
        for number, sentence in enumerate(items, 1):
            pairs = list(sentence)
            for pair in pairs:
                match pair:
                    case (str(), str()):
                        continue
                raise NgramError(f"sentence {number} has {pair!r:.40}, not a word and its tag")
            words.append([word for word, _ in pairs])
            tags.append([tag for _, tag in pairs])
    return list(filter(None, words)), list(filter(None, tags)), field
