"""Training from records, and with a normaliser, against the same text as plain lines."""

import pandas as pd
from measuring import Row, commands_in_turn


def rows(corpus):
    plain = corpus / "train.txt"
    table = pd.DataFrame({"text": plain.read_text().splitlines()})
    table.insert(0, "id", [f"document-{row}" for row in table.index])
    table.to_json("train.jsonl", orient="records", lines=True)
    table.to_parquet("train.parquet")
    table.to_csv("train.csv", index=False)
    slowest_allowed = {
        "Training from JSON Lines": ("train.jsonl", 1.5),
        "Training from Parquet": ("train.parquet", 1.5),
        "Training from CSV": ("train.csv", None),
        "Training with `lowercase`": (f"{plain} --normalize lowercase", 1.3),
    }
    texts = [plain, *(text for text, _ in slowest_allowed.values())]
    commands = [(f"ngramkit train {text} --output source.ngk", "source.ngk") for text in texts]
    baseline, *runs = commands_in_turn(*commands, rounds=3)
    for (work, (_, factor)), run in zip(slowest_allowed.items(), runs, strict=True):
        target = 1 / factor if factor else 0
        yield Row(work, "Ours, from plain text", run.seconds, baseline.seconds, "s", target)
