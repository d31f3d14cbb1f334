"""The figures in docs/corpus-linguistics.md and for overlap: python reports/corpus_jobs.py COMMAND

Each command runs ngramkit and its peer in turn, and checks or prints what both find.
"""

import statistics
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import click
import numpy as np
from nltk.collocations import BigramCollocationFinder, TrigramCollocationFinder
from nltk.corpus import brown
from nltk.metrics import BigramAssocMeasures, TrigramAssocMeasures
from nltk.tag import TnT, UnigramTagger

import ngramkit as nk
from ngramkit.text.treebanks import trees

GENSIM = """
import sys, time
from gensim.models import KeyedVectors, Word2Vec
from gensim.test.utils import datapath

def show(name, vectors):
    analogies, _ = vectors.evaluate_word_analogies(datapath("questions-words.txt"))
    _, (spearman, _), _ = vectors.evaluate_word_pairs(datapath("wordsim353.tsv"))
    print(f"{name}: {analogies:.1%} of the analogies, {spearman:.3f} on WordSim-353")

show("ngramkit", KeyedVectors.load_word2vec_format(sys.argv[1]))
start = time.perf_counter()
options = {"sg": 1, "vector_size": 200, "max_final_vocab": 30_000, "workers": 2}
model = Word2Vec(corpus_file=sys.argv[2], **options)
print(f"gensim: {time.perf_counter() - start:.1f} s")
show("gensim", model.wv)
"""


def timed(work, *arguments, rounds=1):
    """The result, and the median seconds."""
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        result = work(*arguments)
        times.append(time.perf_counter() - start)
    return result, statistics.median(times)


def tagged(path):
    return [
        list(zip(tree.column("form"), tree.column("upos"), strict=True))
        for tree in trees(nk.Source(path))
    ]


@click.group()
def main():
    warnings.simplefilter("ignore")


@main.command()
@click.argument("treebank", nargs=2)
def tagging(treebank):
    """TREEBANK is two CoNLL-U files, to train and to test on. NLTK must have the Brown corpus."""
    sentences = list(brown.tagged_sents())
    held_out = [each for number, each in enumerate(sentences) if number % 10 != 9], sentences[9::10]
    for name, (train, test) in {"treebank": map(tagged, treebank), "Brown": held_out}.items():
        words = [[word for word, _ in sentence] for sentence in test]
        right = [pair for sentence in test for pair in sentence]
        (tnt := TnT()).train(train)
        nk.Tagger().fit(train[:9]).tag(["kernels"])
        ours = nk.Tagger().fit(train)
        for label, tag_all in {
            "Tagger()": ours.tag_sents,
            "Tagger(), a sentence per call": lambda all, tag=ours.tag: list(map(tag, all)),
            "TnT": tnt.tag_sents,
            "Tagger(order=1)": nk.Tagger(1).fit(train).tag_sents,
            "UnigramTagger": UnigramTagger(train).tag_sents,
        }.items():
            found, seconds = timed(tag_all, words, rounds=3)
            pairs = zip((pair for each in found for pair in each), right, strict=True)
            accuracy = sum(one == other for one, other in pairs) / len(right)
            print(f"{name}, {label}: {accuracy:.2%}, {len(right) / seconds:,.0f} tokens per second")


@main.command()
@click.argument("treebank")
def authorship(treebank):
    """Austen or Melville, from tags alone, by a tagger that is fitted on this CoNLL-U file."""
    tagger, train, test = nk.Tagger().fit(treebank), [], []
    for author, path in ("Austen", nk.example.DEV1), ("Melville", nk.example.DEV2):
        texts = [" ".join(each.split()) for each in path.read_text().split("\n\n")]
        pairs = [(text, author) for text in texts if len(text.split()) >= 20]
        train += pairs[: len(pairs) * 4 // 5]
        test += pairs[len(pairs) * 4 // 5 :]
    classifier = nk.NgramClassifier(order=3, tokenizer=tagger.tags).fit(*zip(*train, strict=True))
    commonest = np.mean([author == "Melville" for _, author in test])
    accuracy = classifier.score(*zip(*test, strict=True))
    print(f"{accuracy:.1%} of {len(test)} paragraphs, of which {commonest:.1%} are Melville's")


@main.command()
@click.argument("text", type=Path)
def collocations(text):
    """From a file with a sentence per line to all its n-grams, ranked by G²."""

    def theirs(finder, measures):
        sentences = map(str.split, text.read_text().splitlines())
        return finder.from_documents(sentences).score_ngrams(measures.likelihood_ratio)

    for order, peer in {
        2: (BigramCollocationFinder, BigramAssocMeasures),
        3: (TrigramCollocationFinder, TrigramAssocMeasures),
    }.items():
        table, seconds = timed(
            lambda n: nk.collocations(nk.NgramCounter(text, n), n), order, rounds=3
        )
        ranked, their_seconds = timed(theirs, *peer)
        assert np.allclose(np.sort(table.score)[::-1], [score for _, score in ranked], atol=1e-5)
        print(f"{len(table):,} of order {order}: {seconds:.2f} s, and NLTK {their_seconds:.1f} s")


@main.command()
@click.argument("corpus", type=Path)
def overlap(corpus):
    """Index 10,000 lines of CORPUS/test.txt, and stream CORPUS/train.txt past them."""
    first, second = (corpus / "test.txt").read_text().splitlines()[:10_000], corpus / "train.txt"

    def ngrams(line):
        words = line.split()
        return zip(*(words[start:] for start in range(13)), strict=False)

    def with_a_set():
        """It only says which lines share anything, which is less than we do."""
        indexed = {ngram for line in first for ngram in ngrams(line)}
        with second.open() as lines:
            return [not indexed.isdisjoint(ngrams(line)) for line in lines]

    expected, their_seconds = timed(with_a_set)
    for tokenizer in "prose", "whitespace":
        found, seconds = timed(
            lambda t: nk.overlap(first, second, tokenizer=t), tokenizer, rounds=3
        )
        print(f"{tokenizer}: {seconds:.2f} s, and a set of tuples {their_seconds:.1f} s")
    assert (found.second.longest > 0).tolist() == expected


@main.command()
@click.argument("text", type=Path)
@click.argument("python")
def vectors(text, python):
    """PYTHON is an interpreter that has gensim."""
    with tempfile.TemporaryDirectory() as folder:
        (lowered := Path(folder, "lower.txt")).write_text(text.read_text().lower())
        nk.word_vectors(nk.example.TRAIN, 2)
        found, seconds = timed(nk.word_vectors, lowered)
        print(f"ngramkit: {seconds:.1f} s", flush=True)
        found.save(saved := Path(folder, "ours.vec"))
        subprocess.run([python, "-c", GENSIM, saved, lowered], check=True)


@main.command()
@click.argument("text", type=Path)
def search(text):
    """Documents of 20 lines, and queries of three neighbouring words from one."""
    lines, random = text.read_text().splitlines(), np.random.default_rng(0)
    documents = [" ".join(lines[at : at + 20]) for at in range(0, len(lines), 20)]
    wanted = random.integers(len(documents), size=100).tolist()
    queries = [nk.Prose().split(documents[number])[50:53] for number in wanted]
    for kind in nk.QueryLikelihood, nk.PositionalLikelihood:
        index, seconds = timed(kind, documents)
        hits, times = zip(*(timed(index.search, query) for query in queries), strict=True)
        found = np.mean([number in dict(own) for number, own in zip(wanted, hits, strict=True)])
        print(f"{kind.__name__}: {seconds:.1f} s, {1000 * np.median(times):.1f} ms, {found:.0%}")


if __name__ == "__main__":
    main()
