"""Calls from Python, with the models already open."""

import heapq
from itertools import pairwise

import kenlm
import numpy as np
from measuring import Row, agree, calls_in_turn, one_thread
from nltk.lm import KneserNeyInterpolated
from nltk.lm.preprocessing import padded_everygram_pipeline

import ngramkit as nk
from ngramkit import kenlm as our_kenlm


def rows(corpus):
    model, theirs = nk.load("ours.ngk"), kenlm.Model("kenlm.bin")
    lines = (corpus / "test.txt").read_text().splitlines()
    yield from sentences(model, theirs, lines)
    yield from words("ours.ngk", theirs, lines[:40_000])
    yield from distributions(model, theirs, lines[:12])
    yield from fitting()

    seconds, generated = calls_in_turn(lambda: model.generate(100_000, seed=0))
    count = sum(len(line.split()) for line in generated)
    yield Row(
        "Generation", "A million words per second", seconds / count * 1e9, 1000, "ns per word", 1
    )


def sentences(model, theirs, lines):
    scale = 1e9 / sum(len(line.split()) + 1 for line in lines)

    def row(work, ours, target):
        a, b, found, expected = calls_in_turn(ours, lambda: [theirs.score(line) for line in lines])
        agree(sum(found), sum(expected))
        return Row(work, "`kenlm.Model.score`", a * scale, b * scale, "ns per token", target)

    yield row("`log10probs`", lambda: model.log10probs(lines), 4)
    with one_thread():
        yield row("`log10probs`, one thread", lambda: model.log10probs(lines), 2)
    yield row("`log10prob`", lambda: [model.log10prob(line) for line in lines], 1)


def words(file, theirs, lines, tolerance=1e-5):
    model = nk.load(file)
    split = [line.split() for line in lines]
    scale = 1e9 / sum(map(len, split))

    def walk(module, lm):
        total, state, after, score = 0, module.State(), module.State(), lm.BaseScore
        for sentence in split:
            lm.BeginSentenceWrite(state)
            for word in sentence:
                total += score(state, word, after)
                state, after = after, state
        return total

    # Each of 1,000 hypotheses walks through its own share of the sentences.
    flat = [(word, at == 0) for sentence in split for at, word in enumerate(sentence)]
    rounds = len(flat) // 1000
    cuts = [next(at for at in range(n * rounds, len(flat)) if flat[at][1]) for n in range(1000)]
    lanes = sorted((flat[a:b] for a, b in pairwise([*cuts, len(flat)])), key=len, reverse=True)
    columns = [
        ([word for word, _ in column], np.flatnonzero([opens for _, opens in column]))
        for column in ([lane[n] for lane in lanes if n < len(lane)] for n in range(len(lanes[0])))
    ]

    def batched():
        total, decoder, states = 0, model.decoder, np.zeros(1000, int)
        for column, opening in columns:
            states[opening] = decoder.start
            log10s, states = decoder.steps(states[: len(column)], column)
            total += log10s.sum()
        return total

    mine = our_kenlm.Model(file)
    single, many, peer, *totals = calls_in_turn(
        lambda: walk(our_kenlm, mine), batched, lambda: walk(kenlm, theirs)
    )
    agree(min(totals), max(totals), tolerance)
    yield Row("`kenlm.BaseScore`", "KenLM's", single * scale, peer * scale, "ns per word", 0.6)
    yield Row(
        "`decoder.steps`, beams of 1,000",
        "`BaseScore`",
        many * scale,
        peer * scale,
        "ns per word",
        4,
    )


def distributions(model, theirs, lines):
    contexts, vocabulary = (
        [line.split()[: 1 + n % 4] for n, line in enumerate(lines)],
        list(model.vocabulary),
    )

    def scores(context):
        state, after = kenlm.State(), kenlm.State()
        theirs.NullContextWrite(state)
        for word in context:
            theirs.BaseScore(state, word, after)
            state, after = after, state
        return [theirs.BaseScore(state, word, after) for word in vocabulary]

    whole, top, peer, peer_top, _, ours, _, expected = calls_in_turn(
        lambda: [model.distribution(context).size for context in contexts],
        lambda: [model.predict(context, 10)[-1][1] for context in contexts],
        lambda: [len(scores(context)) for context in contexts],
        lambda: [10 ** heapq.nlargest(10, scores(context))[-1] for context in contexts],
        rounds=3,
    )
    agree(sum(ours), sum(expected))
    scale = 1000 / len(contexts)
    yield Row("`distribution`", "A loop over `BaseScore`", whole * scale, peer * scale, "ms", 100)
    yield Row(
        "`predict`, top 10", "A loop over `BaseScore`", top * scale, peer_top * scale, "ms", 100
    )


def fitting():
    split = [line.split() for line in nk.example.TRAIN.read_text().splitlines() if line.split()]

    def nltk():
        model = KneserNeyInterpolated(5)
        model.fit(*padded_everygram_pipeline(5, split))
        return model.counts[["I", "am"]]["sure"]

    def ours():
        nk.NgramModel(counter := nk.NgramCounter(split))
        return counter["I", "am", "sure"]

    a, b, found, expected = calls_in_turn(ours, nltk, rounds=3)
    agree(found, expected)
    yield Row("Fit on the novels", "`nltk.lm`", a * 1000, b * 1000, "ms", 100)
