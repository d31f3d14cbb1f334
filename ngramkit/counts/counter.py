"""`NgramCounter`: the n-gram counts of a text, from which models are estimated."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from numbers import Integral
from typing import Any, overload

import numpy as np
lazy import pandas as pd

from ngramkit.counts.corpus import Corpus
from ngramkit.counts.ngk_counter import read_counter, write_counter
from ngramkit.counts.ngram_finder import Key, NgramFinder, without_repeated_begin
from ngramkit.counts.order_counts import OrderCounts
from ngramkit.counts.textbook_tables import followers_of, good_turing_table, grid, seen_contexts
from ngramkit.engine.array_types import Ids, Integers
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.engine.trie.builder import sum_counts
from ngramkit.engine.trie.counts import Counts, count_ngrams
from ngramkit.engine.trie.trie import MAX_ORDER
from ngramkit.engine.workspace.workspace import IN_MEMORY, Workspace
from ngramkit.errors import NgramError, require, require_whole
from ngramkit.formats.count_files import format_counts, read_counts
from ngramkit.formats.ngk import ngk_path
from ngramkit.system.format_names import Format, checked_format
from ngramkit.system.notebook import html_table
from ngramkit.system.output import replacing
from ngramkit.system.paths import File, FilePath, expand
from ngramkit.text.source import Text
from ngramkit.text.tokenizers.tokenizer import BEGIN, UNKNOWN, Tokenizer, Whitespace
from ngramkit.text.tokenizers.tokenizer_names import (
    Steps,
    TokenizerLike,
    common_tokenizer,
    given_tokenizer,
)
from ngramkit.text.vocabulary import Vocabulary
from ngramkit.text.word_rule import Unk, WordRule


class NgramCounter:
    """How often each n-gram of a text occurs, at every order from 1 to `order`.

    `counter["he", "was"]` is one count, and `counter[2]` holds the counts of all bigrams. Adding
    two counters with `+` gives the counts of both texts.

    Args:
        text: A file, a folder, a pattern with `*`, a URL or an open file; a table with a `text`
            column; an iterable of files, of documents or of token lists; or a `Source`. A lone
            string is a file's name, so put literal text in a list.
        order: The length of the longest n-grams to count.
        tokenizer: `"whitespace"`, `"prose"`, `"character"`, `"bpe"`, `"wordpiece"` or `"unigram"`;
            a `Prose` or `Subwords`; a tokenizer's file; an NLTK tokenizer; or a function from a
            line to its tokens.
        normalize: Changes to the text, whatever the tokenizer: any of `"lowercase"`, `"digits"`,
            `"accents"`, `"punctuation"` and `"ccnet"`. They are saved with the model.
        language: A two-letter code, for `prose`'s abbreviations and for lower case.
        min_count: Words that occur fewer times than this become `<unk>`.
        max_vocabulary: Keep only this many of the most frequent words. The rest become `<unk>`.
        vocabulary: The words to keep, or a word list or lexicon of them. The rest become `<unk>`.
        unk: With True, `<unk>` and `<UNK>` in the text are the unknown word, and saved files spell
            it as the text did. A string names another spelling. With False, models of these counts
            have a closed vocabulary.
        encoding: The encoding of the text's files and the vocabulary's.
        memory: A budget, such as `"2G"`, for counting and for fitting models of these counts.
            Arrays that do not fit spill to disk.
        temp_dir: The folder to spill to. By default it is the system's temporary folder.
        client: A Dask client, whose workers then do the work.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> counter["a"], counter["a", "b"], counter["<s>", "a"]
        (2, 1, 2)
    """

    vocabulary: Vocabulary
    tokenizer: Tokenizer
    counts: Counts
    rule: WordRule
    workspace = IN_MEMORY
    _kept_suffixes: dict[int, Integers] | None = None
    may_be_cut_off = True  # Counts read from a file may have had their rare n-grams removed.

    def __init__(
        self,
        text: Text,
        order: int = 5,
        *,
        tokenizer: TokenizerLike = "whitespace",
        normalize: Steps = (),
        language: str | None = None,
        min_count: int = 1,
        max_vocabulary: int | None = None,
        vocabulary: FilePath | Iterable[str] | None = None,
        unk: Unk = True,
        encoding: str = "utf-8",
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
        client: Any = None,
    ) -> None:
        require_whole("order", order, 1, MAX_ORDER)
        corpus = Corpus(
            text,
            tokenizer=tokenizer,
            normalize=normalize,
            language=language,
            min_count=min_count,
            max_vocabulary=max_vocabulary,
            vocabulary=vocabulary,
            unk=unk,
            encoding=encoding,
            workspace=Workspace(memory, temp_dir, client),
        )
        vars(self).update(vars(self.from_corpus(corpus, order)))

    @classmethod
    def from_corpus(cls, corpus: Corpus, order: int = 5) -> NgramCounter:
        """Count a text that has already been read, without reading it again.

        Args:
            corpus: The text, with its tokenizer and vocabulary.
            order: The length of the longest n-grams to count.

        Returns:
            A new counter.

        Examples:
            >>> import ngramkit as nk
            >>> corpus = nk.tuning.Corpus(["a b", "a c", "b c"])
            >>> nk.NgramCounter.from_corpus(corpus, order=2)["a", "b"]
            1
        """
        require_whole("order", order, 1, MAX_ORDER)
        counts = count_ngrams(corpus.stream, corpus.frequencies, int(order), corpus.workspace)
        counter = cls.from_arrays(corpus.vocabulary, counts, corpus.tokenizer, corpus.rule)
        counter.workspace = corpus.workspace
        counter.may_be_cut_off = False
        return counter

    @classmethod
    def from_arrays(
        cls, vocabulary: Vocabulary, counts: Counts, tokenizer: Tokenizer, rule: WordRule
    ) -> NgramCounter:
        """Wrap counts that already exist."""
        counter = cls.__new__(cls)
        counter.vocabulary, counter.counts = vocabulary, counts
        counter.tokenizer, counter.rule = tokenizer, rule
        return counter

    @property
    def order(self) -> int:
        """The length of the longest n-grams that were counted."""
        return self.counts.trie.order

    @property
    def sentences(self) -> int:
        """The number of sentences in the text."""
        return int(self.counts.values[self.vocabulary.end])

    @property
    def tokens(self) -> int:
        """The number of tokens in the text: its words, and one `</s>` per sentence."""
        return self[1].total()

    @overload
    def __getitem__(self, key: int) -> OrderCounts: ...
    @overload
    def __getitem__(self, key: str | Sequence[str]) -> int: ...
    def __getitem__(self, key: Any) -> OrderCounts | int:
        finder = self._finder
        if type(key) is not tuple and isinstance(key, Integral):  # The second test is slow.
            if not 1 <= int(key) <= self.order:
                raise IndexError(f"this counter has orders 1 to {self.order}, not {key}")
            return OrderCounts(finder, int(key))
        tokens = finder.tokens(key)
        if len(tokens) > finder.order and len(without_repeated_begin(tokens)) > finder.order:
            raise NgramError(f"only n-grams up to order {self.order} were counted")
        return finder.count(tokens)

    def suffixes_by_order(self) -> Iterator[tuple[int, Integers]]:
        """The trie's, for fitting. From the second model on they are kept, as more may follow."""
        kept = self._kept_suffixes
        if kept is None:
            self._kept_suffixes = {}
        return self.counts.trie.suffixes_by_order(self.workspace, kept)

    @cached_property
    def _finder(self) -> NgramFinder:
        return NgramFinder(self.vocabulary, self.tokenizer, self.counts)

    def __contains__(self, ngram: str | Sequence[str]) -> bool:
        return self[ngram] > 0

    def __iter__(self) -> Iterator[OrderCounts]:
        return (self[order] for order in range(1, self.order + 1))

    def followers(self, context: Key) -> Counter[str]:
        """The words that follow a context, with how often each does.

        Args:
            context: A string or a sequence of words, shorter than the counter's order.

        Returns:
            A `collections.Counter`, commonest first.

        Examples:
            >>> import ngramkit as nk
            >>> nk.NgramCounter(["a b", "a c", "b c"], order=2).followers("<s>")
            Counter({'a': 2, 'b': 1})
        """
        return followers_of(self._context_tokens(context), self._finder)

    def table(self, words: Key, contexts: str | Sequence[Key] | None = None) -> pd.DataFrame:
        """A grid of counts, as textbooks show them.

        Args:
            words: The next words, as a list or as a string with spaces between.
            contexts: The contexts, each a string or a sequence of words. By default, `words`.

        Returns:
            A DataFrame with a row for each context, and a column for each next word.

        Examples:
            >>> import ngramkit as nk
            >>> nk.NgramCounter(["a b", "a c", "b c"], order=2).table("a b c").values.tolist()
            [[0, 1, 1], [0, 0, 1], [0, 0, 0]]
        """

        def count(word: str, context: Key) -> int:
            return 0 if word == BEGIN else self[[*self._context_tokens(context), word]]

        return grid(words, contexts, count)

    def good_turing(self, order: int = 1) -> pd.DataFrame:
        """The counts of counts, and Turing's adjusted counts `r* = (r + 1) n_(r+1) / n_r`.

        These are the textbook's, with no smoothing of n_r. So r* is 0 wherever no n-gram was seen
        r + 1 times. The unseen n-grams are those of a seen context and a word of the vocabulary.

        Args:
            order: The order of the n-grams.

        Returns:
            A DataFrame with a row for each count `r` that occurs, from 0, and its `n_r` and `r*`.

        Examples:
            >>> import ngramkit as nk
            >>> nk.NgramCounter(["a b", "a c", "b c"], order=2).good_turing(2).values.tolist()[1]
            [1.0, 5.0, 0.8]
        """
        require_whole("order", order, 1, self.order)
        predicted_words = len(self.vocabulary) - self.vocabulary.is_closed
        return good_turing_table(self[order], seen_contexts(self.counts, order) * predicted_words)

    def _context_tokens(self, context: Key) -> list[str]:
        tokens = without_repeated_begin(self._finder.tokens(context))
        require(
            len(tokens) < self.order,
            f"a context of {len(tokens)} words needs a counter of order {len(tokens) + 1}",
        )
        return tokens

    def __add__(self, other: NgramCounter) -> NgramCounter:
        """The counts of both texts together."""
        if not isinstance(other, NgramCounter):
            return NotImplemented
        refusal = "these counters cannot be added: "
        tokenizer = common_tokenizer([self.tokenizer, other.tokenizer])
        if tokenizer is None:
            raise NgramError(refusal + "their tokenizers differ")
        require(self.order == other.order, refusal + "their orders differ")
        require(
            not (self.rule.cuts_rare_words or other.rule.cuts_rare_words),
            refusal + "rare words were already cut to <unk>; add first, and then use restricted",
        )
        require(
            self.rule.vocabulary == other.rule.vocabulary,
            refusal + "words were already cut to <unk> by different vocabularies",
        )
        # What one counter has as a word may be the other's spelling of the unknown word.
        union = self.vocabulary.union(other.vocabulary)
        frequencies = np.ones(union.id_count, np.int64)
        vocabulary, id_of_union = WordRule(unk=union.unk).apply(union.spellings, frequencies)
        terms = [
            (counter.counts, id_of_union[union.translate(counter.vocabulary.spellings)])
            for counter in (self, other)
        ]
        return self.from_arrays(vocabulary, _summed(vocabulary, terms), tokenizer, self.rule)

    def with_text(self, text: Text, *, encoding: str = "utf-8") -> NgramCounter:
        """Add the counts of another text, read with the same tokenizer.

        This is refused if rare words were already cut to `<unk>`: add first, then use `restricted`.

        Args:
            text: The further text, in any form that `NgramCounter` takes.
            encoding: The encoding of its files.

        Returns:
            A new counter for both texts.

        Examples:
            >>> import ngramkit as nk
            >>> nk.NgramCounter(["a b"], order=2).with_text(["a b c"])["a", "b"]
            2
        """
        return self + NgramCounter(
            text,
            self.order,
            tokenizer=self.tokenizer,
            vocabulary=self.rule.vocabulary,
            unk=not self.vocabulary.is_closed,
            encoding=encoding,
        )

    def restricted(
        self,
        *,
        min_count: int = 1,
        max_vocabulary: int | None = None,
        vocabulary: FilePath | Iterable[str] | None = None,
        unk: Unk = True,
        encoding: str = "utf-8",
    ) -> NgramCounter:
        """Shrink the vocabulary, as if these options had also been given when counting.

        Args:
            min_count: Words that occur fewer times than this become `<unk>`.
            max_vocabulary: Keep only this many of the most frequent words.
            vocabulary: The words to keep, or a file such as a word list or a lexicon.
            unk: The unknown word's spelling, or False for a closed vocabulary. True keeps this
                counter's setting.
            encoding: The encoding of the vocabulary's file.

        Returns:
            A new counter, or this one if every option has its default.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c"], order=2)
            >>> counter.restricted(min_count=2)["a", "<unk>"]
            2
        """
        if WordRule(min_count, max_vocabulary, unk=unk) == WordRule() and vocabulary is None:
            return self
        earlier = self.rule
        if unk is True:
            unk = self.vocabulary.unk
        words = earlier.vocabulary if vocabulary is None else vocabulary
        rule = WordRule.of(min_count, max_vocabulary, words, unk, encoding, self.tokenizer)
        if earlier.vocabulary and rule.vocabulary and self[UNKNOWN]:
            require(
                (self.vocabulary.translate(rule.vocabulary.spellings) != NOT_FOUND).all(),
                "this vocabulary has words that an earlier one cut to <unk>; count the text again",
            )
        size_limits = [limit for limit in (rule.max_vocabulary, earlier.max_vocabulary) if limit]
        rule = rule._replace(
            min_count=max(rule.min_count, earlier.min_count),
            max_vocabulary=min(size_limits, default=None),
        )
        frequencies = self.counts.values[: self.vocabulary.id_count].astype(np.int64)
        kept, new_ids = rule.apply(self.vocabulary.spellings, frequencies)
        return self.from_arrays(kept, _summed(kept, [(self.counts, new_ids)]), self.tokenizer, rule)

    def save(self, path: FilePath) -> None:
        """Write the counts to a file.

        Args:
            path: A name ending in `.ngk` keeps the tokenizer and vocabulary options too. Any other
                name gives a text file with one n-gram, a tab and its count per line.

        Examples:
            >>> import ngramkit as nk
            >>> nk.NgramCounter(["a b", "a c", "b c"], order=2).save("counts.ngk")
        """
        if checked_format(path) is Format.NGK:
            write_counter(path, self.vocabulary, self.counts, self.tokenizer, self.rule)
            return
        with replacing(path) as file:
            file.writelines(piece.data for piece in format_counts(self.vocabulary, self.counts))

    @classmethod
    def load(
        cls,
        *files: File,
        order: int | None = None,
        tokenizer: TokenizerLike | None = None,
        normalize: Steps = (),
        language: str | None = None,
        encoding: str = "utf-8",
    ) -> NgramCounter:
        """Read saved counters and count files, and add them up.

        Args:
            *files: One or more `.ngk` counters or text count files, or patterns or folders of them.
            order: The highest order to keep. By default it is the order of the files.
            tokenizer: For count files, which hold no tokenizer, and for a counter that was made
                with your own function.
            normalize: With `tokenizer`, how the text of count files was normalised.
            language: With `tokenizer`, the language of that text.
            encoding: The encoding of the count files.

        Returns:
            A counter with the sum of the files' counts.

        Examples:
            >>> import ngramkit as nk
            >>> nk.NgramCounter(["a b", "a c", "b c"], order=2).save("counts.txt")
            >>> nk.NgramCounter.load("counts.txt")["<s>", "a"]
            2
        """
        require(files, "give at least one file of counts")
        require_whole("order", 1 if order is None else order, 1, MAX_ORDER)
        given = given_tokenizer(tokenizer, normalize, language)
        files = tuple(chain.from_iterable(map(expand, files)))
        ngk_paths = list(map(ngk_path, files))
        counters = [
            cls.from_arrays(*read_counter(path, order, given)) for path in ngk_paths if path
        ]
        count_files = [file for file, path in zip(files, ngk_paths, strict=True) if not path]
        if count_files:
            chosen = counters[0].tokenizer if counters else (given or Whitespace())
            vocabulary, counts = read_counts(count_files, order, encoding)
            counters.append(cls.from_arrays(vocabulary, counts, chosen, WordRule()))
        return sum(counters[1:], counters[0])

    def __repr__(self) -> str:
        return f"<NgramCounter: order {self.order}, {self.tokens:,} tokens, {self.vocabulary!r}>"

    def _repr_html_(self) -> str:
        def commonest(counts: OrderCounts) -> str:
            return ", ".join(
                f"{' '.join(ngram)} ({count:,})" for ngram, count in counts.most_common(3)
            )

        title = f"Counts of {self.tokens:,} tokens in {self.sentences:,} sentences"
        rows = ((counts.order, len(counts), commonest(counts)) for counts in self)
        return html_table(title, rows, ["order", "distinct n-grams", "commonest"])


def _summed(vocabulary: Vocabulary, terms: list[tuple[Counts, Ids]]) -> Counts:
    """Add up counts. Each comes with an array that maps its word ids to `vocabulary`'s."""
    first_counts, _ = terms[0]
    ngrams, amounts = [], []
    for order in range(1, first_counts.trie.order + 1):
        rows = [new_ids[trie.ngrams(order, trie.level(order))] for (trie, _), new_ids in terms]
        ngrams.append(np.concatenate(rows))
        amounts.append(np.concatenate([values[trie.level(order)] for (trie, values), _ in terms]))
    return sum_counts(vocabulary.id_count, ngrams, amounts)
