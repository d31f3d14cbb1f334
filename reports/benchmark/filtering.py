"""Filtering JSON Lines, as whole processes."""

import json
import sys
from pathlib import Path

from measuring import Row, agree, commands_in_turn, shell

LOOP = """
import json, kenlm

model = kenlm.Model("kenlm.bin")
with open("documents.jsonl") as lines, open("theirs.jsonl", "w") as output:
    for record in map(json.loads, lines):
        sentences = record["text"].split("\\n")
        tokens = len(record["text"].split()) + len(sentences)
        record["perplexity"] = 10 ** (-sum(map(model.score, sentences)) / tokens)
        output.write(json.dumps(record) + "\\n")
"""


def rows(corpus):
    lines = (corpus / "test.txt").read_text().splitlines() * 5
    Path("loop.py").write_text(LOOP)
    shell(f"ngramkit filter ours.ngk {corpus / 'test.txt'} > /dev/null")
    for size, name in (1, "one sentence"), (20, "20 sentences"):
        texts = ("\n".join(lines[at : at + size]) for at in range(0, len(lines), size))
        with open("documents.jsonl", "w") as file:
            file.writelines(json.dumps({"id": n, "text": t}) + "\n" for n, t in enumerate(texts))
        ours, theirs = commands_in_turn(
            ("ngramkit filter ours.ngk documents.jsonl --output ours.jsonl", "ours.jsonl"),
            (f"{sys.executable} loop.py", "theirs.jsonl"),
            rounds=3,
        )
        agree(mean_inverse("ours.jsonl"), mean_inverse("theirs.jsonl"))
        work, peer = f"`filter`, {name} per document", "A loop over `kenlm.Model.score`"
        yield Row(work, peer, ours.seconds, theirs.seconds, "s", 3)


def mean_inverse(path):
    inverses = [1 / json.loads(line)["perplexity"] for line in Path(path).read_text().splitlines()]
    return sum(inverses) / len(inverses)
