"""Packed models and KenLM's own binaries: size, and speed through each interface."""

import json
from functools import partial
from pathlib import Path

import calls
import kenlm
from matplotlib.figure import Figure
from measuring import Row, agree, calls_in_turn, commands_in_turn, one_thread, shell
from processes import kenlm_perplexity
from publishing import ROOT

import ngramkit as nk
from ngramkit import kenlm as our_kenlm

SMALLEST_BITS = 5, 4
SCORE = "`kenlm.Model.score`"


def building(corpus):
    """It needs the files of the group `training`, and makes those that `scoring` needs."""
    train, test = corpus / "train.txt", corpus / "test.txt"
    shell(f"ngramkit train {test} --bits 8 --output warm.ngk")
    (ours,) = commands_in_turn(
        (f"ngramkit train {train} --bits 8 --output 8.ngk", "8.ngk"), rounds=3
    )
    theirs = shell(
        f"lmplz -o 5 -S 4G -T . < {train} > again.arpa; "
        "build_binary -S 4G -q 8 -b 8 -a 255 trie again.arpa small.bin; rm again.arpa"
    )
    peer = "`lmplz`, `build_binary -q 8`"
    yield Row("Text to a packed model, 8 bits", peer, ours.seconds, theirs.seconds, "s", 12)

    if not Path("trie.bin").exists():
        shell("build_binary -S 4G trie kenlm.arpa trie.bin")
    model = nk.load("ours.ngk")
    nk.pack(model).save("lossless.ngk")
    nk.pack(model, bits=SMALLEST_BITS).save("smallest.ngk")
    exact = model.perplexity(test)
    for work, file, peer, peers_file, most_bytes, most_loss in [
        ("lossless", "lossless.ngk", "KenLM's trie", "trie.bin", 10, 0),
        ("8 bits", "8.ngk", "Its smallest at 8 bits", "small.bin", 4.8, 0.003),
        ("5 and 4 bits", "smallest.ngk", "Its smallest at 8 bits", "small.bin", 4, 0.01),
    ]:
        perplexity = nk.load(file).perplexity(test)
        agree(perplexity, exact, most_loss)
        work = f"Packed file, {work}: perplexity {perplexity / exact - 1:+.2%}"
        ours, theirs = bytes_per_ngram(file), bytes_per_ngram(peers_file)
        yield Row(work, peer, ours, theirs, "bytes per n-gram", theirs / most_bytes)


def scoring(corpus):
    lines = (corpus / "test.txt").read_text().splitlines()
    scale = 1e9 / sum(len(line.split()) + 1 for line in lines)
    files = {
        "trie": "ours.ngk",
        "packed, lossless": "lossless.ngk",
        "packed, 8 bits": "8.ngk",
        "packed, 5 and 4 bits": "smallest.ngk",
        "on KenLM's probing file": "kenlm.bin",
    }
    peers = {"probing": "kenlm.bin", "trie": "trie.bin", "trie, 8 bits": "small.bin"}
    ours = [partial(nk.load(file).log10probs, lines) for file in files.values()]
    theirs = [partial(each_score, kenlm.Model(file), lines) for file in peers.values()]
    with one_thread():
        results = calls_in_turn(*ours, *theirs, rounds=3)
    count = len(files) + len(peers)
    times, totals = (
        [seconds * scale for seconds in results[:count]],
        list(map(sum, results[count:])),
    )
    for total in totals:
        agree(total, totals[0], 0.005)
    our_times, their_times = dict(zip(files, times, strict=False)), times[len(files) :]
    for name, target in (
        ("packed, lossless", 3),
        ("packed, 8 bits", 4),
        ("on KenLM's probing file", 2),
    ):
        work = f"`log10probs`, one thread, {name}"
        yield Row(work, SCORE, our_times[name], their_times[0], "ns per token", target)
    chart({"ngramkit": (files, our_times.values()), "KenLM": (peers, their_times)})

    model, peer = nk.load("8.ngk"), kenlm.Model("kenlm.bin")
    stand_in = our_kenlm.Model("8.ngk")
    for work, name, one, other, target in [
        ("`log10prob`", SCORE, model.log10prob, peer.score, 1.5),
        ("`full_scores`", "KenLM's", summed(stand_in.full_scores), summed(peer.full_scores), 1),
    ]:
        a, b, found, expected = calls_in_turn(
            *(lambda score=score: sum(map(score, lines)) for score in (one, other)), rounds=3
        )
        agree(found, expected, 0.001)
        yield Row(f"{work}, 8 bits", name, a * scale, b * scale, "ns per token", target)
    for row, target in zip(
        calls.words("8.ngk", peer, lines[:40_000], 0.001), (0.9, 4), strict=True
    ):
        yield row._replace(work=f"{row.work}, 8 bits", target=target)

    Path("long.txt").write_bytes((corpus / "test.txt").read_bytes() * 5)
    a, b = commands_in_turn(
        ["ngramkit eval 8.ngk long.txt --json"], ["query -v summary kenlm.bin < long.txt"], rounds=3
    )
    agree(json.loads(a.output)["perplexity"], kenlm_perplexity(b.output), 0.003)
    yield Row("`eval` on 22M tokens, 8 bits", "`query`, probing", a.seconds, b.seconds, "s", 6)
    yield from other_models(corpus, lines)


def other_models(corpus, lines):
    """Models that the layout was not tuned on."""
    for name, source in {
        "a small model": nk.NgramModel(nk.NgramCounter(nk.example.TRAIN, 3)),
        "a pruned model": nk.prune(nk.load("ours.ngk"), size=4_000_000),
    }.items():
        source.save("other.bin")
        packed, peer = nk.pack(source, bits=8), kenlm.Model("other.bin")
        yield compared(name, packed, SCORE, partial(each_score, peer, lines), lines)
    # KenLM's module is built for orders up to 6.
    source = nk.NgramModel(nk.NgramCounter(corpus / "test.txt", 10, tokenizer="character"))
    lines = (corpus / "train.txt").read_text().splitlines()[:30_000]
    packed = nk.pack(source, bits=8)
    yield compared(
        "characters of order 10", packed, "Our trie", lambda: source.log10probs(lines), lines
    )


def compared(name, packed, peer_name, peer, lines):
    with one_thread():
        a, b, found, expected = calls_in_turn(lambda: packed.log10probs(lines), peer, rounds=3)
    agree(sum(found), sum(expected), 0.005)
    scale = 1e9 / packed.evaluate(lines, detail=False).tokens
    work = f"`log10probs`, one thread, 8 bits, {name}"
    return Row(work, peer_name, a * scale, b * scale, "ns per token", 0)


def each_score(model, lines):
    return list(map(model.score, lines))


def summed(full_scores):
    return lambda line: sum(log10 for log10, _, _ in full_scores(line))


def bytes_per_ngram(file):
    return Path(file).stat().st_size / sum(nk.load("8.ngk").info()["ngrams"])


def chart(tools):
    figure = Figure((7.5, 4.5), layout="constrained")
    ax = figure.subplots()
    for (tool, (files, times)), marker in zip(tools.items(), "os", strict=True):
        points = list(zip(map(bytes_per_ngram, files.values()), times, strict=True))
        ax.scatter(*zip(*points, strict=True), marker=marker, label=tool)
        for name, point in zip(files, points, strict=True):
            offset = {"packed, 5 and 4 bits": (0, -14), "packed, lossless": (22, -14)}.get(name)
            style = {"textcoords": "offset points", "ha": "center", "size": "small"}
            ax.annotate(name, point, offset or (0, 7), **style)
    ax.set(xlabel="Bytes per n-gram", ylabel="Nanoseconds per token, on one thread", xlim=(0, 26))
    ax.set_ylim(0, ax.get_ylim()[1] * 1.05)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    figure.savefig(ROOT / "reports" / "size-and-speed.png", dpi=130)
