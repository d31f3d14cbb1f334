"""What a model of Austen adds to distilgpt2, on Persuasion: python reports/gpt2_mixture.py"""

import numpy as np
import sentencex

import ngramkit as nk
from ngramkit.neural import Pretrained


def sentences(path):
    """As they were printed, with case and punctuation."""
    paragraphs = (" ".join(each.split()) for each in path.read_text().split("\n\n"))
    return [each.strip() for text in paragraphs if text for each in sentencex.segment("en", text)]


def probabilities(evaluator, text):
    """A column for each model, with no rows for </s>."""
    table = evaluator.matrix(text).to_frame()
    return table[table.index.get_level_values("word") != "</s>"].to_numpy()


def perplexity(table, weight):
    return np.exp(-np.log(table @ [1 - weight, weight]).mean())


def main():
    gpt2 = Pretrained("distilbert/distilgpt2")
    austen = nk.NgramModel(nk.NgramCounter(sentences(nk.example.TRAIN), tokenizer=gpt2.tokenizer))
    evaluator, persuasion = (
        nk.Evaluator({"gpt2": gpt2, "austen": austen}),
        sentences(nk.example.DEV1),
    )
    tenth = len(persuasion) // 10
    dev, test = (
        probabilities(evaluator, text) for text in (persuasion[:tenth], persuasion[tenth:])
    )
    best = min(np.linspace(0, 1, 21), key=lambda weight: perplexity(dev, weight))
    for name, weight in ("distilgpt2", 0), ("5-gram", 1), (f"with {best:.2f} of the 5-gram", best):
        print(f"{name}: {perplexity(test, weight):.1f} on {len(test):,} tokens")


if __name__ == "__main__":
    main()
