"""Whole processes, from start to exit."""

import json
import re
import sys
from pathlib import Path

from measuring import Row, agree, commands_in_turn, shell

import ngramkit as nk

ONE_KERNEL = "import numba\n\n@numba.njit(cache=True)\ndef one(x):\n    return x + 1\n\none(1)\n"


def perplexity(model, text):
    return nk.load(model).evaluate(text, detail=False).perplexity


def kenlm_perplexity(output):
    return float(re.search(r"including OOVs:\s*(\S+)", output)[1])


def training(corpus):
    train, test = corpus / "train.txt", corpus / "test.txt"
    shell(f"ngramkit train {test} --output warm.arpa; ngramkit convert warm.arpa warm.ngk")
    ngk, arpa, lmplz, convert, build = commands_in_turn(
        (f"ngramkit train {train} --output ours.ngk", "ours.ngk"),
        (f"ngramkit train {train} --output ours.arpa", "ours.arpa"),
        (f"lmplz -o 5 -S 4G -T . < {train} > kenlm.arpa", "kenlm.arpa"),
        ("ngramkit convert kenlm.arpa converted.ngk", "converted.ngk"),
        ("build_binary probing kenlm.arpa kenlm.bin", "kenlm.bin"),
        rounds=3,
    )
    expected = kenlm_perplexity(shell(f"query -v summary kenlm.bin < {test}").output)
    for model in "ours.ngk", "ours.arpa", "converted.ngk":
        agree(perplexity(model, test), expected)
    both = lmplz.seconds + build.seconds
    yield Row(
        "Text to a model ready to query", "`lmplz`, `build_binary`", ngk.seconds, both, "s", 20
    )
    yield Row("Text to ARPA", "`lmplz`", arpa.seconds, lmplz.seconds, "s", 4)
    yield Row(
        "ARPA to a model ready to query", "`build_binary`", convert.seconds, build.seconds, "s", 4
    )
    yield Row("Peak memory in training", "`lmplz -S 4G`", ngk.megabytes, lmplz.megabytes, "MB", 1)
    ngrams = sum(nk.load("ours.ngk").info()["ngrams"])
    ours, theirs = (Path(name).stat().st_size / ngrams for name in ("ours.ngk", "kenlm.bin"))
    yield Row("Model file", "KenLM probing", ours, theirs, "bytes per n-gram", theirs / 13.5)


def evaluation(corpus):
    """The long text is five copies of the test text, as the training text has no unseen n-grams."""
    Path("long.txt").write_bytes((corpus / "test.txt").read_bytes() * 5)
    Path("line.txt").write_text("This is one line of text .\n")
    Path("one_kernel.py").write_text(ONE_KERNEL)
    nk.NgramModel(nk.NgramCounter(nk.example.TRAIN)).save("novels.ngk")
    shell(f"{sys.executable} one_kernel.py; ngramkit eval ours.ngk line.txt")

    ours, theirs = commands_in_turn(
        ["ngramkit eval ours.ngk long.txt --json"],
        ["query -v summary kenlm.bin < long.txt"],
        rounds=5,
    )
    agree(json.loads(ours.output)["perplexity"], kenlm_perplexity(theirs.output))
    yield Row("`eval` on 22M tokens", "`query`, probing", ours.seconds, theirs.seconds, "s", 3)

    large, small, floor, query = commands_in_turn(
        ["ngramkit eval ours.ngk line.txt"],
        ["ngramkit eval novels.ngk line.txt"],
        [f"{sys.executable} one_kernel.py"],
        ["query -v summary kenlm.bin < line.txt"],
        rounds=9,
    )
    peer = "One cached Numba kernel"
    yield Row("`eval` on one line", peer, large.seconds, floor.seconds, "s", 1 / 1.3)
    yield Row("`eval` on one line, small model", peer, small.seconds, floor.seconds, "s", 1 / 1.3)
    yield Row("`eval` on one line", "`query`, probing", large.seconds, query.seconds, "s", 0)


def opengrm(corpus):
    """OpenGrm is slow, so both train once on the test text, which is a fifth of the size."""
    train, test = corpus / "test.txt", corpus / "train.txt"
    ours, theirs = commands_in_turn(
        (f"ngramkit train {train} --smoothing katz --output katz.ngk", "katz.ngk"),
        (
            f"ngramsymbols --OOV_symbol='<unk>' {train} words; "
            f"farcompilestrings --fst_type=compact --symbols=words --keep_symbols {train} | "
            "ngramcount --order=5 | ngrammake --method=katz > katz.fst",
            "katz.fst",
        ),
        rounds=1,
    )
    shell("ngramprint --ARPA katz.fst katz.arpa; ngramkit convert katz.arpa theirs.ngk")
    lines = test.read_text().splitlines()[:50_000]
    results = [nk.load(name).evaluate(lines) for name in ("katz.ngk", "theirs.ngk")]
    agree(*(result.perplexity_without_oov for result in results), tolerance=0.03)
    yield Row("Katz training, 4.4M tokens", "OpenGrm", ours.seconds, theirs.seconds, "s", 10)

    shell("ngramkit prune novels.ngk --threshold 1e-7 --output warm.ngk")
    ours, theirs = commands_in_turn(
        ("ngramkit prune theirs.ngk --threshold 1e-7 --output pruned.ngk", "pruned.ngk"),
        ("ngramshrink --method=relative_entropy --theta=1e-7 katz.fst pruned.fst", "pruned.fst"),
        rounds=1,
    )
    shell("ngramprint --ARPA pruned.fst pruned.arpa")
    agree(perplexity("pruned.ngk", lines), perplexity("pruned.arpa", lines), tolerance=0.01)
    yield Row("Entropy pruning of that model", "OpenGrm", ours.seconds, theirs.seconds, "s", 10)
