"""Entropy pruning against OpenGrm and kaldingram: python reports/pruning.py TRAIN TEST

Needs `ngramshrink` and `kaldingram` on PATH. Writes pruning.md and pruning.png beside itself.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import ngramkit as nk

HERE = Path(__file__).parent
SHARES = 0.5, 0.25, 0.1, 0.05, 0.02


def renamed(path):
    """The peers give <unk> meanings of their own, so it is made an ordinary word."""
    return Path(path).read_text().replace("<unk>", "UNK").splitlines()


def threshold_for(model, size):
    """kaldingram takes only a threshold. This is the one at which its method gives about `size`."""
    low, high = 1e-9, 1e-3
    for _ in range(16):
        middle = (low * high) ** 0.5
        larger = sum(nk.prune(model, threshold=middle).info()["ngrams"]) > size
        low, high = (middle, high) if larger else (low, middle)
    return high


def measure(model, test, folder):
    model.save(folder / "full.arpa")
    for share in SHARES:
        size = round(share * sum(model.info()["ngrams"]))
        commands = {
            "OpenGrm": "ngramread --ARPA full.arpa | ngramshrink --method=relative_entropy "
            f"--target_number_of_ngrams={size} | ngramprint --ARPA > out.arpa",
            "kaldingram": f"kaldingram prune --threshold {threshold_for(model, size)} "
            "--lm full.arpa --write-lm out.arpa",
        }
        for peer, command in commands.items():
            subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True)
            header = (folder / "out.arpa").read_text()[:200]
            kept = sum(map(int, re.findall(r"ngram \d+=(\d+)", header)))
            theirs = nk.load(folder / "out.arpa").evaluate(test).perplexity
            yield peer, kept, theirs, nk.prune(model, size=kept).evaluate(test).perplexity


def main(train, test):
    counter, test = nk.NgramCounter(renamed(train), 3), renamed(test)
    figure = Figure((9, 3.8), layout="constrained")
    lines = [
        "| Model | Peer | N-grams | Share | Peer's perplexity | Ours |",
        "|---|---|--:|--:|--:|--:|",
    ]
    for method, ax in zip(["kneser-ney", "katz"], figure.subplots(1, 2, sharey=True), strict=True):
        model = nk.NgramModel(counter, method)
        with tempfile.TemporaryDirectory() as folder:
            rows = list(measure(model, test, Path(folder)))
        full = sum(model.info()["ngrams"])
        lines += [
            f"| {method} | {p} | {n:,} | {n / full:.1%} | {a:.2f} | {b:.2f} |"
            for p, n, a, b in rows
        ]
        table = pd.DataFrame(rows, columns=["peer", "size", "theirs", "ours"]).sort_values("size")
        ax.semilogx(table["size"], table.ours, ".-", label="ngramkit")
        for (peer, own), marker in zip(table.groupby("peer"), "x+", strict=True):
            ax.semilogx(own["size"], own.theirs, marker, label=peer)
        ax.set(title=method, xlabel="N-grams kept", ylabel="Test perplexity")
        ax.legend(frameon=False)
    figure.savefig(HERE / "pruning.png", dpi=130)
    (HERE / "pruning.md").write_text("# Entropy pruning\n\n" + "\n".join(lines) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
