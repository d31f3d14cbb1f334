"""`LanguageModel`: the base class, which derives every query from a model's token probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import repeat
from typing import Any

import numpy as np
lazy import pandas as pd

from ngramkit.engine.array_types import Bytes, Floats, Ids, Integers
from ngramkit.engine.lexing.stream import sentence_totals
from ngramkit.engine.lexing.token_edges import BREAK, NUL, SPACE
from ngramkit.engine.log_values import LOG_ZERO
from ngramkit.engine.markers import NO_CONTEXT
from ngramkit.engine.trie.trie import MAX_ORDER
from ngramkit.errors import NgramError, require, require_whole, warn
from ngramkit.formats.ngk import Contents, write_ngk
from ngramkit.models.histories import Histories, TokenScores
from ngramkit.system import threads
from ngramkit.system.format_names import Format, model_format
from ngramkit.system.notebook import html_table
from ngramkit.system.paths import FilePath
from ngramkit.text.blocks import Block, joined_tokens
from ngramkit.text.items import as_sentence
from ngramkit.text.source import Sentence, Source, Text
from ngramkit.text.tokenizers.tokenizer import BEGIN, Tokenizer, Whitespace
from ngramkit.text.vocabulary import StrayMarkers, Vocabulary
lazy from ngramkit.counts.counter import NgramCounter
lazy from ngramkit.counts.ngram_finder import Key
lazy from ngramkit.counts.textbook_tables import grid
lazy from ngramkit.evaluation.perplexity import Evaluation, Scored, evaluation_of
lazy from ngramkit.evaluation.surprisal import surprisal_tables
lazy from ngramkit.formats.arpa.companions import beside_arpa
lazy from ngramkit.models.decoder import Decoder
lazy from ngramkit.models.explanation import Row, as_table, rows_by_order, rows_by_part
lazy from ngramkit.models.generation import passing_sentences
lazy from ngramkit.models.novelty import Novelty
lazy from ngramkit.models.sampling import (
    Proposals,
    Sampling,
    likeliest,
    proposals_from_distributions,
)
lazy from ngramkit.smoothing.common.method import Smoothing
lazy from ngramkit.text.pipeline import documents_of, tokenized_blocks


class LanguageModel(ABC):
    """The base class of every model, and the way to add your own.

    A subclass calls `__init__` and defines `score_tokens`. Scoring, evaluation, generation and
    mixing follow from that. It may override other methods for speed. Files hold no code, so pickle
    such a model to keep it. Models are immutable: an attribute can be set only once.

    Args:
        vocabulary: The words that the model predicts, such as `counter.vocabulary`.
        tokenizer: What splits strings into tokens, such as `counter.tokenizer`.
        order: The length of the model's longest n-grams.
        is_distribution: Whether the scores after each context sum to one.
        has_cache: Whether the earlier sentences of a text change the probabilities.
        history_length: How many ids before a token can affect its probability, start markers
            included. By default, `order - 1`.

    Examples:
        >>> import ngramkit as nk
        >>> import numpy as np
        >>> class Uniform(nk.LanguageModel):
        ...     def __init__(self, counter):
        ...         super().__init__(counter.vocabulary, counter.tokenizer, order=1)
        ...     def score_tokens(self, histories):
        ...         return nk.TokenScores(np.full(len(histories), 1 / len(self.vocabulary)))
        >>> model = Uniform(nk.NgramCounter(["a b", "a c", "b c"]))
        >>> round(model.evaluate(["a b"]).perplexity, 4)  # a, b, c, </s> and <unk>
        5.0
    """

    uses_threads = False  # Whether it spreads one batch over the cores, and so gets one at a time.

    def __init__(
        self,
        vocabulary: Vocabulary,
        tokenizer: Tokenizer,
        order: int,
        *,
        is_distribution: bool = True,
        has_cache: bool = False,
        history_length: int | None = None,
    ) -> None:
        require_whole("order", order, 1, MAX_ORDER)
        self.vocabulary = vocabulary
        self.tokenizer = tokenizer
        self.order = int(order)
        self.is_distribution = is_distribution
        self.has_cache = has_cache
        self.history_length = self.order - 1 if history_length is None else history_length

    @abstractmethod
    def score_tokens(self, histories: Histories) -> TokenScores:
        """Score a batch of tokens. This is the one method that a subclass must define.

        Args:
            histories: The tokens to predict, each with the words before it.

        Returns:
            A `TokenScores`, with one probability per token.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> import numpy as np
            >>> words = model.vocabulary
            >>> stream = np.array([words.begin, words.index("a"), words.index("b")], np.int32)
            >>> scores = model.score_tokens(nk.Histories(stream, words.markers))
            >>> scores.probabilities.round(4).tolist()  # 3/8 and 2/7
            [0.375, 0.2857]
        """

    def scores_and_evidence(self, histories: Histories) -> tuple[TokenScores, Floats]:
        """`score_tokens`, with features from which a `GatedMixture` learns to weight this model.

        The features must depend only on the history, and never on the token being predicted. By
        default there are none. An `NgramModel` has three, which say how well it knows the context.

        Args:
            histories: The tokens to predict, each with the words before it.

        Returns:
            The `TokenScores`, and an array with a row per feature and a column per token.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> import numpy as np
            >>> words = model.vocabulary
            >>> stream = np.array([words.begin, words.index("a"), words.index("b")], np.int32)
            >>> scores, evidence = model.scores_and_evidence(nk.Histories(stream, words.markers))
            >>> evidence.shape
            (3, 2)
        """
        return self.score_tokens(histories), np.empty((0, len(histories)))

    def log10probs_of_ids(self, stream: Ids, earlier: Ids | None = None) -> tuple[Floats, Bytes]:
        """The log10 probability and matched n-gram length of each id of a stream.

        Both are 0 at a start marker. `earlier` is as in `Histories`.
        """
        histories = Histories(stream, self.vocabulary.markers, earlier)
        probabilities, ngram_lengths = self.score_tokens(histories)
        require(
            np.shape(probabilities) == (len(histories),),
            f"{type(self).__name__}.score_tokens must give one probability per token",
        )
        log10s = np.zeros(len(stream))
        lengths = np.zeros(len(stream), np.uint8)
        lengths[histories.indexes] = np.minimum(ngram_lengths, self.order)
        with np.errstate(divide="ignore"):
            log10s[histories.indexes] = np.log10(probabilities)
        return log10s, lengths

    def distribution_of_ids(self, history: Ids) -> Floats:
        """The probability of each word of the vocabulary after `history`, or NO_ANSWER.

        `history` is one unfinished sentence: a start marker and then the ids of its words.
        """
        context = history[max(len(history) - self.history_length, 0) :]
        # One row per candidate word: a start marker, the context, and the candidate.
        sentences = np.empty((len(self.vocabulary), len(context) + 2), np.int32)
        sentences[:, 0] = NO_CONTEXT
        sentences[:, 1:-1] = context
        sentences[:, -1] = np.arange(len(self.vocabulary))
        log10s, _ = self.log10probs_of_ids(sentences.ravel())
        return 10 ** log10s.reshape(sentences.shape)[:, -1]

    def proposals(self, histories: Ids, states: Integers) -> Proposals:
        """One try at a next word for each row of `histories`, with which a mixture samples.

        The rows are as for `distribution_of_ids`. Each has a uint64 random state, which advances.
        """
        return proposals_from_distributions(self, histories, states)

    def contents(self) -> Contents:
        """The description and arrays to save in an .ngk file. `save` adds the tokenizer."""
        raise NgramError(
            f"a {type(self).__name__} cannot be saved, because model files hold no code; "
            "use pickle instead"
        )

    def info(self) -> dict[str, Any]:
        """Describe the model.

        Returns:
            A dict with the `order`, the size of the `vocabulary` and the `tokenizer`. Each kind of
            model adds its own settings, and an `NgramModel` its number of `ngrams` per order.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> info = model.info()
            >>> info["order"], info["vocabulary"], info["smoothing"]
            (2, 5, 'laplace')
        """
        sizes = {"order": self.order, "vocabulary": len(self.vocabulary)}
        return {**sizes, "tokenizer": self.tokenizer.summary()}

    def prob(self, word: str, context: Sentence = ()) -> float:
        """The probability of a word after a context.

        Args:
            word: One token, or a string that the tokenizer makes one token of. A word outside the
                vocabulary is scored as `<unk>`.
            context: The words before it, as a string or a list of tokens. It is in mid-sentence
                unless it begins with `<s>`.

        Returns:
            P(word | context). It is 0 for `<s>`, which is never predicted.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> round(model.prob("a", context="<s>"), 4)  # (2 + 1) / (3 + 5)
            0.375
        """
        word_id = self._word_id(word)
        if word_id == self.vocabulary.begin:
            return 0.0
        return self._probability_after(word_id, context)

    def explain(
        self,
        word: str,
        context: Sentence = (),
        *,
        counter: NgramCounter | None = None,
        smoothing: Smoothing | str | None = None,
    ) -> pd.DataFrame:
        """Show how the model comes to `prob(word, context)`.

        Args:
            word: One token, as for `prob`.
            context: The words before it, as for `prob`.
            counter: For an `NgramModel` that was loaded, the counts that it was fitted on.
            smoothing: With `counter`, the method that it was fitted with, if its file cannot say:
                for ARPA, or for a method of your own.

        Returns:
            A DataFrame whose last `probability` is the model's. An `NgramModel` has a row per
            order, with the `count`, any `continuation_count`, the `context_total`, the `discount`,
            the probability `kept`, and the `weight` that is handed down to the `lower_probability`.
            Without counts, it says which n-grams are `listed`. A mixture has a row per part.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> last = model.explain("b", "a").iloc[-1]
            >>> [round(7 * float(last[name]), 3) for name in ("kept", "weight", "probability")]
            [1.0, 5.0, 2.0]
        """
        word_id, history = self._word_id(word), self._history(context)
        require(word_id != self.vocabulary.begin, f"{BEGIN} is never predicted")
        require(counter is not None or smoothing is None, "give smoothing together with counts")
        rows = self._explanation(word_id, history, counter, smoothing)
        return as_table(rows, self._probability_after(word_id, context))

    def table(self, words: Key, contexts: str | Sequence[Key] | None = None) -> pd.DataFrame:
        """A grid of probabilities, as textbooks show them.

        Args:
            words: The next words, as a list or as a string with spaces between.
            contexts: The contexts, each as for `prob`. By default, `words`.

        Returns:
            A DataFrame with a row for each context, and a column for each next word.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> (7 * model.table("a b c", ["a"])).round().values.tolist()
            [[1.0, 2.0, 2.0]]
        """
        return grid(
            words, contexts, lambda word, context: self.prob(word, self._context_of_grid(context))
        )

    def log10prob(self, sentence: Sentence, *, bos: bool = True, eos: bool = True) -> float:
        """The log10 probability of one sentence.

        Args:
            sentence: A string or a list of tokens.
            bos: Whether the first word is conditioned on `<s>`. If not, it has no context.
            eos: Whether to include the probability of a final `</s>`.

        Returns:
            The sum of the tokens' log10 probabilities.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> round(model.log10prob("a b"), 4)  # log10(3/8 * 2/7 * 2/7)
            -1.5141
        """
        data, spaced = self._bytes_of(sentence, "the sentence")
        return self.log10prob_of_bytes(data, spaced, bos, eos)

    def log10prob_of_bytes(self, data: bytes, spaced: bool, bos: bool, eos: bool) -> float:
        """`log10prob` for UTF-8 tokens, separated by white space if `spaced`, or else by NULs."""
        block = Block(data, SPACE if spaced else NUL, BREAK, unit="sentence")
        (scored,) = self.score_blocks([block], bos=bos, eos=eos)
        return float(scored.totals[0])

    def log10probs(self, sentences: Text, *, bos: bool = True, eos: bool = True) -> Floats:
        """The log10 probability of each of many sentences, scored in batches.

        Args:
            sentences: Any iterable of strings or of lists of tokens, or a `Source`. Each item, line
                or record is scored on its own, as one sentence.
            bos: Whether each first word is conditioned on `<s>`. If not, it has no context.
            eos: Whether to include the probability of each final `</s>`.

        Returns:
            An array with one value per sentence.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> model.log10probs(["a b", "c"]).round(4).tolist()
            [-1.5141, -1.2711]
        """
        batches = documents_of(
            sentences, "log10probs takes a list of sentences (log10prob takes one)"
        )
        packed = (
            self.tokenizer.pack(batch.texts)._replace(
                source=batch.source, first_line=batch.first_row + 1, unit="sentence"
            )
            for batch in batches
        )
        totals = [scored.totals for scored in self.score_blocks(packed, bos=bos, eos=eos)]
        return np.concatenate([[], *totals])  # The empty list allows for no sentences.

    def score_blocks(
        self,
        packed: Iterable[Block],
        *,
        bos: bool = True,
        eos: bool = True,
        running: bool = False,
        in_parallel: bool = True,
    ) -> Iterator[Scored]:
        """Score tokenized blocks, and yield them in order. `in_parallel` reads a few ahead.

        `running` treats the blocks as continuous text: blank lines are skipped, and a cache model
        remembers earlier lines.
        """

        def score(job: tuple[Block, Ids | None]) -> Scored:
            block, earlier = job
            sentences = self.vocabulary.encode(block, bos=bos, eos=eos, keep_blank=not running)
            log10s, lengths = self.log10probs_of_ids(sentences.stream, earlier)
            totals = sentence_totals(log10s, sentences.bounds)
            return Scored(block, sentences, log10s, lengths, totals, bos, eos)

        stray_markers = StrayMarkers()
        jobs = self.with_earlier(packed) if running else zip(packed, repeat(None))
        mapper: Any = threads.imap if in_parallel and not self.uses_threads else map
        for scored in mapper(score, jobs):
            stray_markers.note(scored.block, scored.sentences)
            yield scored
        stray_markers.warn()

    def with_earlier(self, packed: Iterable[Block]) -> Iterator[tuple[Block, Ids]]:
        """Pair each block with the ids before it in its source, as far back as a cache can see."""
        earlier = np.empty(0, np.int32)
        for block in packed:
            if block.starts_source:  # A new source starts with an empty cache.
                earlier = np.empty(0, np.int32)
            yield block, earlier
            if self.has_cache:
                stream = self.vocabulary.encode(block).stream
                earlier = np.append(earlier, stream)[-self.history_length :]

    def distribution(self, context: Sentence = ()) -> Floats:
        """The probability of every word after a context.

        Args:
            context: A string or a list of tokens, in mid-sentence unless it begins with `<s>`.

        Returns:
            An array in the order of `vocabulary`. It is all zeros where an unsmoothed model has
            not seen the context.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> list(model.vocabulary)
            ['a', 'b', 'c', '</s>', '<unk>']
            >>> model.distribution("<s>").round(3).tolist()
            [0.375, 0.25, 0.125, 0.125, 0.125]
        """
        probabilities = self.distribution_of_ids(self._history(context))
        # NO_ANSWER applies to a whole context, so it is enough to check one word.
        if np.isnan(probabilities[self.vocabulary.unknown]):
            return np.nan_to_num(probabilities)
        return probabilities

    def predict(self, context: Sentence = (), top: int = 10) -> list[tuple[str, float]]:
        """The likeliest next tokens after a context.

        Args:
            context: A string or a list of tokens, in mid-sentence unless it begins with `<s>`.
            top: The most tokens to return.

        Returns:
            Pairs of a token and its probability, likeliest first. They can include `</s>` and
            `<unk>`, but no token whose probability is 0.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> [(word, round(p, 3)) for word, p in model.predict("<s>", top=2)]
            [('a', 0.375), ('b', 0.25)]
        """
        require_whole("top", top, 1)
        probabilities = self.distribution(context)
        words = self.vocabulary.words
        best = likeliest(probabilities, top).tolist()
        return [
            (words[index], float(probabilities[index])) for index in best if probabilities[index]
        ]

    def evaluate(
        self,
        text: Text,
        *,
        bos: bool = True,
        eos: bool = True,
        encoding: str = "utf-8",
        detail: bool = True,
    ) -> Evaluation:
        """Measure the model's perplexity, and related figures, on a text.

        Args:
            text: Any text, as for `NgramCounter`.
            bos: Whether each first word is conditioned on `<s>`. If not, it has no context.
            eos: Whether each sentence's `</s>` is scored and counted as a token.
            encoding: The encoding of any files that are read.
            detail: Whether to keep each token's score, which `per_token`, `per_sentence` and
                `perplexity_interval` need. Without it, memory does not grow with the text.

        Returns:
            An `Evaluation`.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> result = model.evaluate(["a b"])
            >>> result.tokens, round(result.perplexity, 2)  # (3/8 * 2/7 * 2/7) ** (-1/3)
            (3, 3.2)
        """
        if not self.is_distribution:
            warn("this model's scores are not a distribution, so its perplexity is not a true one")
        tokenized = tokenized_blocks(text, self.tokenizer, encoding)
        scored = self.score_blocks(tokenized, bos=bos, eos=eos, running=True)
        return evaluation_of(scored, self.vocabulary.markers, self.order, detail)

    def perplexity(
        self, text: Text, *, bos: bool = True, eos: bool = True, encoding: str = "utf-8"
    ) -> float:
        """The model's perplexity on a text. `evaluate` has the other figures.

        Args:
            text: Any text, as for `NgramCounter`.
            bos: Whether each first word is conditioned on `<s>`. If not, it has no context.
            eos: Whether each sentence's `</s>` is scored and counted as a token.
            encoding: The encoding of any files that are read.

        Returns:
            The inverse of the geometric mean of the tokens' probabilities.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> round(model.perplexity(["a b"], eos=False), 3)  # (3/8 * 2/7) ** (-1/2)
            3.055
        """
        return self.evaluate(text, bos=bos, eos=eos, encoding=encoding, detail=False).perplexity

    def surprisal(self, text: Text, *, encoding: str = "utf-8") -> pd.DataFrame:
        """The surprisal, -log2 p, of each word of a text as it was typed.

        A word is what stands between spaces, and its tokens' bits are summed. In a script without
        spaces, it is a token. An unknown word gets only its `unknown_share` of `<unk>`.

        Args:
            text: Any text, as for `NgramCounter`.
            encoding: The encoding of any files that are read.

        Returns:
            A DataFrame with a row per `word`: the `row` of its document or line, its `start` and
            `end` there, its `bits`, whether it is `oov`, and the longest `ngram_length` found.
            Several files add `source`, and a `Source` with `ids` adds `id`.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> model.surprisal(["a  b"])[["word", "start", "bits"]].round(2).values.tolist()
            [['a', 0, 1.42], ['b', 3, 1.81]]
        """
        return pd.concat(surprisal_tables(self, Source.of(text, encoding)), ignore_index=True)

    def generate(
        self,
        count: int = 1,
        *,
        prompt: Sentence = "",
        seed: int | None = None,
        temperature: float = 1,
        top_k: int | None = None,
        top_p: float = 1,
        min_words: int = 0,
        max_words: int = 100,
        unlike: Text | None = None,
        encoding: str = "utf-8",
    ) -> list[str]:
        """Sample sentences from the model, one token at a time. `<unk>` is never drawn.

        Each distribution is reshaped by `temperature`, then by `top_k`, then by `top_p`.

        Args:
            count: How many sentences to generate.
            prompt: The start of every sentence, as a string or a list of tokens.
            seed: A whole number from 0 up, which makes the result repeatable. By default, every
                call draws afresh.
            temperature: Probabilities are raised to the power `1 / temperature`. Below 1 favours
                likely tokens, above 1 evens them out, and 0 always takes the likeliest.
            top_k: Draw only from this many of the likeliest tokens. By default, from all.
            top_p: Draw only from the fewest likeliest tokens that hold this share of the
                probability (nucleus sampling). It is above 0 and at most 1.
            min_words: Pass over sentences that add fewer tokens than this to the prompt.
            max_words: The most tokens to add to the prompt, if `</s>` is not drawn sooner.
            unlike: A text, such as the training text. Pass over sentences that are in it, or that
                share eight words in a row with it.
            encoding: The encoding of the files of `unlike`.

        Returns:
            A list of `count` strings. Each begins with the prompt, and has no `<s>` or `</s>`.
            If too few pass in 100 tries each, it has fewer, with a warning. None is an error.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> model.generate(prompt="c a", temperature=0, max_words=1)
            ['c a b']
            >>> model.generate(3, seed=0) == model.generate(3, seed=0)
            True
        """
        sampling = Sampling(temperature, top_k, top_p, max_words)
        return list(self.generated(count, prompt, seed, sampling, min_words, unlike, encoding))

    def generated(
        self,
        count: int,
        prompt: Sentence,
        seed: int | None,
        sampling: Sampling,
        min_words: int,
        unlike: Text | None,
        encoding: str,
    ) -> Iterator[str]:
        """The sentences of `generate`, as they come."""
        require_whole("count", count, 0)
        require_whole("seed", 0 if seed is None else seed, 0)
        require_whole("min_words", min_words, 0)
        sampling, max_words = sampling.checked(), sampling.max_words
        require(min_words <= max_words, f"min_words is above max_words, which is {max_words}")
        prompt = as_sentence(prompt, "the prompt")
        history = self._history(prompt, bos=True)
        require(history[-1] != self.vocabulary.end, "the prompt has already ended, with </s>")
        prompt_text = prompt if isinstance(prompt, str) else self.tokenizer.join(prompt)
        while prompt_text.lstrip().startswith(BEGIN):
            prompt_text = prompt_text.lstrip().removeprefix(BEGIN).lstrip()
        novelty = None if unlike is None else Novelty(unlike, self.tokenizer, encoding)
        spell = self.vocabulary.words.__getitem__
        return passing_sentences(
            count,
            partial(self._sample, history, sampling=sampling),
            lambda ids: self.tokenizer.extend(prompt_text, list(map(spell, ids))),
            seed=seed,
            is_random=sampling.top_k != 1,
            min_words=min_words,
            is_new=partial(novelty.is_new, prompt=prompt_text) if novelty else None,
        )

    @cached_property
    def unknown_share(self) -> float:
        """The share of `<unk>`'s probability that one unknown word gets when texts are compared.

        A trained `<unk>` stands for all unknown words together, so a text full of them would get a
        misleadingly low perplexity. With this share, an unknown word's unigram probability is that
        of the rarest real word, or of `<unk>` if that is lower.
        """
        unigrams = self.distribution_of_ids(np.array([NO_CONTEXT], np.int32))
        words = unigrams[: self.vocabulary.end]
        unknown = unigrams[self.vocabulary.unknown]
        is_possible = words > 10.0 ** (LOG_ZERO + 1)  # ARPA writes a probability of 0 as LOG_ZERO.
        rarest = words[is_possible].min(initial=1)
        return float(rarest / unknown) if rarest < unknown else 1.0

    @cached_property
    def decoder(self) -> Decoder:
        """The model's `Decoder`, which scores one token at a time from a state."""
        return Decoder(self)

    def save(self, path: FilePath) -> None:
        """Write the model to a file. An existing file stays until the new one is complete.

        Args:
            path: Its ending chooses the format: `.ngk` for any built-in model, or for a back-off
                model, `.arpa`, or `.bin` for KenLM's probing binary.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> model.save("tiny.ngk")
            >>> round(nk.load("tiny.ngk").prob("a", context="<s>"), 4)
            0.375
        """
        chosen = model_format(path)
        if chosen is Format.NGK:
            write_ngk(path, self.contents().with_tokenizer(self.tokenizer))
            return
        with beside_arpa(path, self.tokenizer, self.vocabulary):
            self._export(path, chosen)

    def _export(self, path: FilePath, chosen: Format) -> None:
        """Write ARPA, or a KenLM binary, which holds the same."""
        raise NgramError(
            "ARPA cannot hold this model exactly, nor can a KenLM binary; save it as .ngk "
            "(mix can merge several n-gram models into one that they can hold)"
        )

    def _sample(self, prompt: Ids, seeds: Integers, sampling: Sampling) -> Iterable[Sequence[int]]:
        """For each seed, the ids of the words that are drawn after the prompt."""
        for state in seeds[:, None]:
            yield sampling.finish(self, prompt, [], state)

    def _explanation(
        self,
        word: int,
        history: Ids,
        counter: NgramCounter | None,
        smoothing: Smoothing | str | None,
    ) -> list[Row]:
        """The rows of `explain`. By default, the probability after ever longer contexts."""
        require(counter is None, f"a {type(self).__name__} is not explained by counts")
        if parts := self._parts_at(
            Histories(np.append(history, np.int32(word)), self.vocabulary.markers)
        ):
            return rows_by_part(parts)
        reach = max(self.order, min(self.history_length + 1, MAX_ORDER))
        rows = rows_by_order(history, reach, self.vocabulary, partial(self._probability, word))
        return [row for _, row in rows]

    def _parts_at(self, histories: Histories) -> list[tuple[str, float, float]]:
        """For a mixture: each part's name, weight and probability at the last token."""
        return []

    def _context_of_grid(self, context: Key) -> Sentence:
        """A grid's word that is a token is one as a context too, and is not tokenized again."""
        return [context] if isinstance(context, str) and context in self.vocabulary.ids else context

    def _word_id(self, word: str) -> int:
        if not isinstance(word, str):
            raise NgramError(f"the word must be a string, not {word!r}")
        token = self.vocabulary.token_of(word, self.tokenizer)
        if token is None:
            raise NgramError(f"{word!r} is not one token; for a sentence, use log10prob")
        return self.vocabulary.ids.get(token, self.vocabulary.unknown)

    def _bytes_of(self, sentence: Sentence, name: str) -> tuple[bytes, bool]:
        """Its tokens in UTF-8, and whether white space separates them. Otherwise NULs do."""
        if type(self.tokenizer) is Whitespace:
            if type(sentence) is str:
                return sentence.encode(), True
            if type(sentence) is list or type(sentence) is tuple:
                return joined_tokens(sentence), False
        block = self.tokenizer.pack([as_sentence(sentence, name)])
        return block.data, not block.is_tokenized

    def _probability_after(self, word: int, context: Sentence) -> float:
        return self._probability(word, self._history(context))

    def _probability(self, word: int, history: Ids) -> float:
        log10s, _ = self.log10probs_of_ids(np.append(history, np.int32(word)))
        return float(np.fmax(10 ** log10s[-1], 0))  # fmax turns NO_ANSWER into 0.

    def _history(self, context: Sentence, bos: bool = False) -> Ids:
        """A context as a stream of one unfinished sentence: a start marker, then its words."""
        block = self.tokenizer.pack([as_sentence(context, "the context")])
        return self.vocabulary.encode(block, bos=bos, eos=False, keep_blank=True).stream

    def _repr_html_(self) -> str:
        facts = ((name.replace("_", " "), fact) for name, fact in self.info().items())
        return html_table(type(self).__name__, facts)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self):
            raise AttributeError(f"models are immutable, so {name} cannot be changed")
        super().__setattr__(name, value)
