"""The figures in docs/tokens.md and docs/jobs.md: python reports/applications.py COMMAND"""

import gzip
import re
import time
import warnings
from pathlib import Path

import click
import numpy as np

import ngramkit as nk
from ngramkit.text.pipeline import tokenized_blocks


@click.group()
def main():
    warnings.simplefilter("ignore")


def paragraphs(text):
    return [" ".join(part.split()) for part in re.split(r"\n\s*\n", text) if part.strip()]


def sentences(path):
    return [line for b in tokenized_blocks(path, nk.Prose(), "utf-8") for line in b.lines()]


@main.command()
def tokens():
    """Bits per character on Persuasion, with a paragraph on each line."""
    train, dev = (paragraphs(path.read_text()) for path in (nk.example.TRAIN, nk.example.DEV1))
    tokenizers = {name: name for name in ("whitespace", "prose", "character")}
    tokenizers |= {kind: nk.Subwords(kind, 4000) for kind in ("bpe", "wordpiece", "unigram")}
    tokenizers["unigram, sampled"] = nk.Subwords("unigram", 4000, sampling=0.5)
    for name, tokenizer in tokenizers.items():
        counter = nk.NgramCounter(train, 8 if name == "character" else 5, tokenizer=tokenizer)
        result = nk.NgramModel(counter).evaluate(dev)
        figures = (
            f"{result.oov_rate:.2%} | {result.perplexity:.1f} | {result.bits_per_character:.3f}"
        )
        print(f"| {name} | {len(counter.vocabulary):,} | {figures} |")


def accuracy(texts, **options):
    """Trained on the first four fifths of each class's sentences, and tested on the rest."""
    X, y = zip(*((s, name) for name, own in texts.items() for s in own), strict=True)
    held = np.concatenate([np.arange(len(own)) >= 0.8 * len(own) for own in texts.values()])
    X, y = np.array(X, object), np.array(y)
    shared = nk.NgramClassifier(**options).fit(X[~held], y[~held])
    counters = {
        name: nk.NgramCounter(X[~held & (y == name)], shared.order, tokenizer=shared.tokenizer)
        for name in texts
    }
    apart = nk.NgramClassifier.from_models({n: nk.NgramModel(c) for n, c in counters.items()})
    scores = " | ".join(f"{c.score(X[held], y[held]):.2%}" for c in (shared, apart))
    print(f"| {', '.join(texts)} | {options} | {held.sum():,} | {scores} |")


@main.command()
@click.argument("folder", type=Path)
def languages(folder):
    """FOLDER is /usr/share/doc/installation-guide-amd64, from the Debian package of that name."""

    def read(code):
        text = gzip.decompress((folder / code / f"install.{code}.txt.gz").read_bytes()).decode()
        found = (s for part in paragraphs(text) for s in re.split(r"(?<=[.!?]) ", part))
        return dict.fromkeys(s for s in found if re.fullmatch(r"[^\W\d_][^/=|]{30,}[.!?]", s))

    english = read("en")  # Sentences left untranslated have no true label.
    for group in ["da", "sv"], ["de", "nl"], ["ca", "es", "fr", "it", "pt"]:
        accuracy({code: [s for s in read(code) if s not in english] for code in group})


@main.command()
def authors():
    texts = {"Austen": sentences(nk.example.DEV1), "Melville": sentences(nk.example.DEV2)}
    accuracy(texts)
    accuracy(texts, tokenizer="whitespace", order=2)


@main.command()
def selection():
    """Find Persuasion's paragraphs among Moby Dick's, from other novels by Austen."""

    def model(text, **options):
        return nk.NgramModel(nk.NgramCounter(text, 3, tokenizer="prose", **options))

    wanted, others = (
        [part for part in paragraphs(path.read_text()) if len(part.split()) >= 20]
        for path in (nk.example.DEV1, nk.example.DEV2)
    )
    pool, own = wanted + others, model(nk.example.TRAIN)
    sample, rest = ["\n\n".join(pool[::10])], np.flatnonzero(np.arange(len(pool)) % 10)
    documents, is_wanted = [pool[at] for at in rest], rest < len(wanted)
    print(f"{is_wanted.sum()} of {len(rest)} are wanted")
    shared = model(sample, vocabulary=own.vocabulary)
    for name, scores in {
        "perplexity": nk.perplexities(own, documents),
        "difference": nk.entropy_differences(own, model(sample), documents),
        "difference, one vocabulary": nk.entropy_differences(own, shared, documents),
    }.items():
        print(f"{name}: {is_wanted[scores.argsort()[: is_wanted.sum()]].mean():.1%}")


@main.command()
@click.argument("corpus", type=Path)
def ranking(corpus):
    """A million lines of the benchmark corpus. A query is five words in a row from one of them."""
    lines = [
        s for name in ("train.txt", "test.txt") for s in (corpus / name).read_text().splitlines()
    ]
    lines, random = lines[:1_000_000], np.random.default_rng(0)
    sought = [at for at in random.integers(len(lines), size=400) if len(lines[at].split()) > 9]
    queries = [" ".join(lines[at].split()[3:8]) for at in sought]
    misspelt = [lines[at].replace("e", "a", 2) for at in sought]
    for kind, asked in (nk.QueryLikelihood, queries), (nk.Similarity, misspelt):
        start = time.perf_counter()
        index = kind(lines)
        indexing, times, found = time.perf_counter() - start, [], []
        index.search("first")
        for at, query in zip(sought, asked, strict=True):
            start = time.perf_counter()
            hits = index.search(query)
            times.append(1000 * (time.perf_counter() - start))
            found.append(any(lines[hit.document] == lines[at] for hit in hits))
        figures = *np.quantile(times, [0.5, 0.95]), 100 * np.mean(found)
        print(f"| {kind.__name__} | {indexing:.0f} |", " | ".join(f"{x:.1f}" for x in figures), "|")


if __name__ == "__main__":
    main()
