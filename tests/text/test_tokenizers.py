import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.tokenize import RegexpTokenizer, TreebankWordTokenizer

import ngramkit as nk
from ngramkit.text import blocks
from ngramkit.text.pipeline import tokenized_blocks
from ngramkit.text.tokenizers import prose, sentence_ends


def sentences(text, tokenizer=None):
    found = tokenized_blocks(text, tokenizer or nk.Prose(), "utf-8")
    return [line for block in found for line in block.lines()]


@given(st.text("ab é\t\n\r\v\f\x1c\xa0", max_size=200))
def test_the_kernel_splits_on_ascii_white_space(line):
    text, edges, _ = blocks.block_of_strings([line]).tokens()
    assert [text[a:b].tobytes() for a, b in edges.reshape(-1, 2)] == line.encode().split()


def test_prose():
    text = ["CHAPTER I", "", "Mr. Knightley came. He didn’t", "stay--it cost £3.50!  Why not?"]
    assert sentences([f"{line}\n" for line in text]) == [
        "chapter i",
        "mr knightley came",
        "he didn't stay it cost 3.50",
        "why not",
    ]


def test_prose_can_keep_case_and_punctuation():
    tokenizer = nk.Prose(lowercase=False, keep_punctuation=True)
    assert tokenizer.split("<s> “Well, Emma!”") == ["<s>", '"', "Well", ",", "Emma", "!", '"']


def test_abbreviations_can_be_added():
    assert len(sentences(["See fig. Two now."])) == 2
    assert len(sentences(["See fig. Two now."], nk.Prose(abbreviations=["Fig."]))) == 1


@pytest.mark.parametrize("paragraphs", [True, False])
def test_prose_is_the_same_however_it_is_cut(monkeypatch, tmp_path, paragraphs):
    text = nk.example.DEV1.read_text()[:60_000]
    (path := tmp_path / "text").write_text(text if paragraphs else text.replace("\n\n", "\n"))
    whole = sentences(path)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2000)
    monkeypatch.setattr(prose, "PASSAGE", 1800)
    assert sentences(path) == whole


@pytest.mark.parametrize(
    ("text", "count"),
    [("Go on now. " * 5000, 5000), ("go on now\n" * 5000, 5000), ("go on now " * 5000, 50)],
    ids=["one paragraph", "lines with no stop", "one line with no stop"],
)
def test_prose_is_split_in_bounded_pieces(monkeypatch, text, count):
    monkeypatch.setattr(prose, "PASSAGE", 1000)
    monkeypatch.setenv("NGRAMKIT_THREADS", "1")
    find, lengths = sentence_ends.SentenceFinder.find, []

    def measured(finder, passages):  # Punkt sees no more than one passage at a time.
        lengths.extend(len(passage.text) for passage in passages)
        return find(finder, passages)

    monkeypatch.setattr(sentence_ends.SentenceFinder, "find", measured)
    counter = nk.NgramCounter([text], 1, tokenizer="prose")
    assert (counter.sentences, counter["go"], counter["now"]) == (count, 5000, 5000)
    nk.perplexities(nk.NgramModel(counter), [text])
    assert max(lengths) <= 1000


def test_two_objects_in_one_state_are_one_tokenizer(tmp_path):
    def model(tokenizer):
        return nk.NgramModel(nk.NgramCounter(["I don't"], tokenizer=tokenizer))

    one, other = model(TreebankWordTokenizer()), model(TreebankWordTokenizer())
    one.save(tmp_path / "m.ngk")
    mixture = nk.Mixture([nk.load(tmp_path / "m.ngk"), one, other], [0.2, 0.3, 0.5])
    assert mixture.log10prob("I don't") == pytest.approx(one.log10prob("I don't"))
    nk.Mixture([model(RegexpTokenizer(r"\w+")), model(RegexpTokenizer(r"\w+"))], [0.5, 0.5])
    for rivals in (  # Each pair splits the sample line alike.
        [str.split, lambda line: [word for word in line.split() if word != "und"]],
        [RegexpTokenizer(r"[^|]+"), RegexpTokenizer(r"[^;]+")],
    ):
        with pytest.raises(nk.NgramError, match="tokenizers differ"):
            nk.Mixture(list(map(model, rivals)), [0.5, 0.5])


def test_a_function_or_an_nltk_tokenizer():
    assert nk.NgramCounter(["a,b"], tokenizer=lambda line: line.split(","))["a", "b"] == 1
    model = nk.NgramModel(nk.NgramCounter(["I don't"], tokenizer=TreebankWordTokenizer()), "mle")
    assert model.prob("n't", "<s> I do") == 1


def test_a_function_must_return_tokens():
    with pytest.raises(nk.NgramError, match="must return a list of tokens"):
        nk.NgramCounter(["a b"], tokenizer=str.upper)
