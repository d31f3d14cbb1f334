"""Jobs that could easily grow faster than their input, at one size and at ten times that."""

import tracemalloc
from functools import partial
from pathlib import Path

from measuring import calls_in_turn
from width import train

import ngramkit as nk
from ngramkit.tuning import CacheModel, Corpus


def table(corpus):
    """For each job: what is measured, and its value at both sizes."""
    lines = (corpus / "test.txt").read_text().splitlines()
    results = {}
    for name, unit, measure, size in [
        ("A cache model's decoder, 200 steps", "s", decoding, 200),
        ("One greedy sentence of 3,000 words", "s", greedy, 3000),
        ("`NgramClassifier.fit` on 2 MB of words, 20 classes", "MB", classifying, 20),
        ("`mix` of 10 models of 100 lines each", "s", mixing, 10),
        ("A count file of five 10-grams", "s", counts, 10),
    ]:
        results[name] = unit, measure(lines, size), measure(lines, 10 * size)
        print(name, results[name], flush=True)
    return results


def seconds(job):
    return calls_in_turn(lambda: job() is None, rounds=3)[0]


def decoding(lines, steps):
    model = nk.Mixture([train(lines[:5000]), CacheModel(Corpus(lines[:5000]))], [0.9, 0.1])
    words = " ".join(lines[5000:6000]).split()[:steps]

    def walk():
        state = model.decoder.start
        for word in words:
            _, state = model.decoder.step(state, word)

    return seconds(walk)


def greedy(lines, words):
    model = train(["x y z " * 1000, *lines[:1000]])
    return seconds(partial(model.generate, prompt="x y z x", temperature=0, max_words=words))


def classifying(lines, classes):
    documents = lines[:18_000]
    classifier = nk.NgramClassifier(order=3, tokenizer="whitespace")
    classifier.fit(documents[:2], [0, 1])
    tracemalloc.start()
    classifier.fit(documents, [row % classes for row in range(len(documents))])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def mixing(lines, count):
    models = [train(lines[100 * n : 100 * n + 100]) for n in range(count)]
    return seconds(partial(nk.mix, models, weights=[1] * count))


def counts(_, order):
    ngrams = (" ".join(f"w{line}.{n}" for n in range(order)) for line in range(5))
    Path("five.counts").write_text("".join(f"{ngram}\t1\n" for ngram in ngrams))
    return seconds(partial(nk.NgramCounter.load, "five.counts"))
