"""Mutated files against each reader: NUMBA_BOUNDSCHECK=1 python reports/fuzz.py KIND [COUNT]

An input must be refused in one line, or give something that can be used. Anything else stops the
run and leaves the input in the current folder. Most mutated .ngk files get a right checksum, so
that the checks behind it are reached; the others must be refused or unchanged.
"""

import faulthandler
import random
import re
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import click
import xxhash

import ngramkit as nk
from ngramkit.tuning import CacheModel, Corpus, GatedMixture, ViewModel, WordClasses

LINES = ["a b", "a c", "b c ż a b", "c a b c"]
PIECES = (
    rb"0 1 -1 9 99999999999 1e308 -1e999 nan -inf 0.5 <s> </s> <unk> \data\ \end\ \1-grams: "
    rb'\2-grams: ngram = null true [] {} "" "I64" "U8" "F32"'
).split() + [b"", b"\n", b"\r", b"\t", b" ", b"\0", b"\xff", b"\xff\xff\xff\x7f"]


def originals(kind, path):
    if kind == "bin":
        yield from map(
            Path.read_bytes, sorted(Path(__file__).parents[1].glob("tests/kenlm-*/*.bin"))
        )
        return
    for order in 1, 2, 4:
        counter = nk.NgramCounter(LINES, order)
        things = [counter] if kind == "counts" else [nk.NgramModel(counter)]
        if kind == "ngk":
            mixture = nk.Mixture([things[0], nk.NgramModel(counter, "mle")], [0.5, 0.5])
            things += [nk.pack(things[0]), nk.pack(things[0], bits=2)]
            things += [counter, nk.NgramModel(counter, "laplace"), mixture]
            corpus, classes = Corpus(LINES), WordClasses(nk.NgramCounter(LINES), 2)
            view = ViewModel(corpus, [classes.at(1), order], predict=classes)
            things.append(GatedMixture({"view": view, "cache": CacheModel(corpus, order)}, LINES))
            things.append(
                nk.Tagger(order).fit([[(w, w.upper()) for w in s.split()] for s in LINES])
            )
        for thing in things:
            thing.save(path)
            yield path.read_bytes()


def mutated(data, chance):
    for _ in range(chance.choice([1, 1, 1, 2, 4])):
        at, lines = chance.randrange(len(data) + 1), data.split(b"\n")
        match chance.randrange(8):
            case 0 | 1:
                data = (
                    data[:at] + bytes([chance.randrange(chance.choice([9, 256]))]) + data[at + 1 :]
                )
            case 2:
                data = data[:at] + chance.choice([*PIECES, b""]) + data[at + chance.randrange(9) :]
            case 3:
                data = data[:at] if chance.random() < 0.3 else data[:at] + b"1" + data[at + 1 :]
            case 4 | 5:
                word = chance.choice(list(re.finditer(rb'"\w+"|[\w<>/.-]+|$', data)))
                other = chance.choice(chance.choice([PIECES, data.split() or PIECES]))
                data = data[: word.start()] + other.ljust(len(word[0])) + data[word.end() :]
            case 6 | 7:
                line = lines.pop(chance.randrange(len(lines)))
                for _ in range(chance.randrange(3)):
                    lines.insert(chance.randrange(len(lines) + 1), line)
                data = b"\n".join(lines)
    return data


def use(path, original):
    if b"tagger" in original:
        nk.Tagger.load(path).tag_sents([*LINES, "a z"])
        return
    holds_counts = path.suffix == ".counts" or b"counter" in original
    model = nk.NgramModel(nk.NgramCounter.load(path)) if holds_counts else nk.load(path)
    repr(model), model.info(), model.evaluate(LINES), model.log10prob("a z"), model.predict("a")
    model.generate(2, seed=0, max_words=5)
    model.decoder.steps([model.decoder.start, model.decoder.step(0, "a")[1]], ["a", "b"])
    if model.info().get("layout") == "probing":  # It cannot be saved.
        return
    model.save(again := path.with_name("again.arpa" if path.suffix != ".ngk" else "again.ngk"))
    again.unlink()


@click.command()
@click.argument("kind", type=click.Choice(["arpa", "bin", "counts", "ngk"]))
@click.argument("count", default=100_000)
@click.option("--seed", default=0)
def main(kind, count, seed):
    warnings.simplefilter("ignore")
    chance, outcomes = random.Random(seed), Counter()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"input.{kind}")
        seeds = list(originals(kind, path))
        for _ in range(count):
            data = mutated(original := chance.choice(seeds), chance)
            if signed := kind != "ngk" or chance.random() < 0.8:
                data = data[:-8] + xxhash.xxh3_64_digest(data[:-8]) if kind == "ngk" else data
            path.unlink(missing_ok=True)
            path.write_bytes(data)
            faulthandler.dump_traceback_later(60, exit=True)
            try:
                use(path, original)
                assert signed or data == original, "an altered file was opened"
                outcomes["used"] += 1
            except Exception as error:
                if not isinstance(error, nk.NgramError) or "\n" in str(error):
                    Path(f"failure.{kind}").write_bytes(data)
                    raise
                outcomes["refused"] += 1
    print(kind, dict(outcomes))


if __name__ == "__main__":
    main()
