"""The neighbours of the timed paths, each against a fixed time or against our own training."""

import re
from functools import partial
from pathlib import Path

from measuring import Row, calls_in_turn, commands_in_turn, shell
from width import train

import ngramkit as nk


def rows(corpus):
    """It needs the files of the group `training`."""
    model = nk.load("ours.ngk")
    lines = (corpus / "test.txt").read_text().splitlines()
    yield from generation(model, train(lines))
    yield from look_ups(model, lines)
    yield from against_training(corpus)
    yield from starting(corpus)


def generation(model, other):
    mixture = nk.Mixture([model, other], [0.5, 0.5])
    for work, source, options, words_per_second in [
        ("with `temperature=0.8`", model, {"temperature": 0.8}, 100_000),
        ("with `top_k=40`", model, {"top_k": 40}, 100_000),
        ("with `top_p=0.9`", model, {"top_p": 0.9}, 20_000),
        ("from a `Mixture`", mixture, {}, 20_000),
    ]:
        seconds, lines = calls_in_turn(
            partial(source.generate, 10_000, seed=0, **options), rounds=3
        )
        each = seconds / sum(len(line.split()) for line in lines) * 1e6
        peer = f"{words_per_second:,} words per second"
        yield Row(f"Generation {work}", peer, each, 1e6 / words_per_second, "µs per word", 1)


def look_ups(model, lines):
    split = [words for words in map(str.split, lines[:50_000]) if len(words) > 4]
    counter = nk.NgramCounter(lines)
    pairs = [(words[4], " ".join(words[:4])) for words in split]
    trigrams = [tuple(words[:3]) for words in split]
    for work, calls in {
        "`prob`": lambda: [model.prob(word, context) for word, context in pairs],
        "`counter[...]`": lambda: [counter[trigram] for trigram in trigrams],
    }.items():
        seconds, _ = calls_in_turn(calls)
        yield Row(work, "3 µs", seconds / len(split) * 1e6, 3, "µs", 1)


def against_training(corpus):
    text, dev = corpus / "train.txt", corpus / "test.txt"
    Path("prose.txt").write_text(re.sub(r" ([.,;:?!])", r"\1", text.read_text()))
    command = f"ngramkit train {text} --output again.ngk"
    plain, one_thread, prose = commands_in_turn(
        (command, "again.ngk"),
        (f"NGRAMKIT_THREADS=1 {command}", "again.ngk"),
        ("ngramkit train prose.txt --tokenizer prose --output again.ngk", "again.ngk"),
        rounds=3,
    )
    yield Row("Training on two threads", "One thread", plain.seconds, one_thread.seconds, "s", 1.85)
    yield Row(
        "Training with `prose`", "With `whitespace`", prose.seconds, plain.seconds, "s", 1 / 2
    )
    shell("ngramkit report > /dev/null")  # Any compiling is done now.
    report = shell(f"ngramkit report {text} {dev} > /dev/null")
    yield Row("`ngramkit report`", "`ngramkit train`", report.seconds, plain.seconds, "s", 1 / 6)

    models = [nk.load("ours.ngk"), train(dev)]
    mixing, training, *_ = calls_in_turn(
        lambda: nk.mix(models, weights=[0.5, 0.5]).order, lambda: train(text).order, rounds=3
    )
    yield Row("`mix` with a model of the dev text", "Training", mixing, training, "s", 1 / 2.5)


def starting(corpus):
    nk.NgramModel(nk.NgramCounter(nk.example.TRAIN)).save("novels.ngk")
    commands = {
        "`info`, small model": "ngramkit info novels.ngk",
        "`info`": "ngramkit info ours.ngk",
        "Refusing a wrong output name": f"! ngramkit train {corpus}/test.txt --output model.txt",
    }
    runs = commands_in_turn(*([command] for command in commands.values()), rounds=9)
    for work, run in zip(commands, runs, strict=True):
        yield Row(work, "0.2 s", run.seconds, 0.2, "s", 1)
