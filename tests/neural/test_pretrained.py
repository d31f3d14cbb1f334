"""With networks of random weights, which need no download, and then with published ones."""

import shutil

import numpy as np
import pytest
from pytest import approx

import ngramkit as nk

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers  # noqa: E402

from ngramkit.neural import Pretrained, logits_processor, tokenizer_of  # noqa: E402

LINES = ["She was very happy.", "He was not, and said so at great length.", "Ah"]
END = "<|endoftext|>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    pieces = Tokenizer(models.BPE())
    pieces.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    pieces.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=300, special_tokens=[END], initial_alphabet=alphabet)
    pieces.train_from_iterator(LINES, trainer)
    path = tmp_path_factory.mktemp("tiny")
    wrapped = transformers.TokenizersBackend(tokenizer_object=pieces, bos_token=END, eos_token=END)
    wrapped.save_pretrained(path)
    torch.manual_seed(0)
    sizes = {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 32, "initializer_range": 0.5}
    # It has more outputs than tokens, as many models do.
    config = transformers.GPT2Config(vocab_size=320, bos_token_id=0, eos_token_id=0, **sizes)
    transformers.GPT2LMHeadModel(config).save_pretrained(path)
    return path


def their_log10s(name, ids):
    network = transformers.AutoModelForCausalLM.from_pretrained(name).eval()
    with torch.no_grad():
        rows = network(torch.tensor([ids[:-1]])).logits[0].double().log_softmax(dim=1)
    return (rows[range(len(ids) - 1), ids[1:]] / np.log(10)).tolist()


def assert_scores_are_theirs(name):
    pieces = transformers.AutoTokenizer.from_pretrained(name)
    padded = ([pieces.bos_token_id, *pieces(line).input_ids, pieces.eos_token_id] for line in LINES)
    expected = [log10 for ids in padded for log10 in their_log10s(name, ids)]
    assert Pretrained(name).evaluate(LINES).per_token.log10prob.tolist() == approx(
        expected, abs=1e-4
    )


def test_scores_are_those_of_transformers(folder):
    assert_scores_are_theirs(folder)


def test_a_window_slides_over_long_text(folder):
    model, line = Pretrained(folder, window=8), "q" * 9 + "zjkx" * 20
    ids = [0, *transformers.AutoTokenizer.from_pretrained(folder)(line).input_ids]
    found = model.evaluate([line], eos=False).per_token.log10prob
    for token, start in (7, 0), (8, 4), (11, 4), (12, 8), (88, 84):
        assert found[token] == approx(their_log10s(folder, ids[start : token + 2])[-1], abs=1e-4)
    distribution = model.distribution(["<s>", *line[:12]])
    assert distribution[model.vocabulary.index(line[12])] == approx(10 ** found[12], rel=1e-4)
    assert distribution.sum() == approx(1)


def test_an_ngram_model_of_its_tokens_mixes_with_it_exactly(folder, tmp_path):
    network = Pretrained(folder)
    counted = nk.NgramModel(nk.NgramCounter(LINES, 3, tokenizer=network.tokenizer))
    mixture = nk.Mixture([network, counted], [0.3, 0.7])
    parts = [model.prob("Ġwas", "<s> She") for model in (network, counted)]
    assert mixture.prob("Ġwas", "<s> She") == approx(0.3 * parts[0] + 0.7 * parts[1])
    assert mixture.distribution("<s> She").sum() == approx(1)
    assert mixture.generate(prompt="She", temperature=0, max_words=3) == ["She was very happy"]
    assert network.surprisal(LINES[:1]).word.tolist() == LINES[0].split()
    tuned = nk.tune(LINES * 5, dev=LINES, with_models=[network])
    tuned.save(path := tmp_path / "tuned.ngk")
    assert nk.load(path).perplexity(LINES) == approx(tuned.perplexity(LINES))


def test_steering_by_the_formula(folder):
    counted = nk.NgramModel(nk.NgramCounter(LINES, 3, tokenizer=tokenizer_of(folder)))
    pieces = transformers.AutoTokenizer.from_pretrained(folder)
    ids = torch.tensor([[5, 0, *pieces("She").input_ids]])  # The end token starts afresh.
    scores = logits_processor(counted, 0.5)(ids, torch.zeros(1, 320))[0]
    for theirs, ours in ("Ġwas", "Ġwas"), (END, "</s>"):
        expected = 0.5 * np.log(counted.prob(ours, "<s> She"))
        assert scores[pieces.convert_tokens_to_ids(theirs)].item() == approx(expected, rel=1e-5)
    assert scores.softmax(dim=0)[319].item() == approx(1 / 320, rel=1e-5)  # It is not text.
    with pytest.raises(nk.NgramError, match="tokenizer_of"):
        logits_processor(nk.NgramModel(nk.NgramCounter(LINES)))


def test_the_report_compares_it(folder, cli):
    with open("dev.txt", "w") as file:
        print("a b c", file=file)
    cli("report", "t.txt", "dev.txt", "--order", 2, "--with", folder, "--output", "study")
    with open("study/report.md", encoding="utf-8") as page:
        text = page.read()
    bits = Pretrained(folder).evaluate("dev.txt").bits_per_character
    assert f"| {folder.name} | tokenizer.json | 0.0% | {bits:.3f} |" in text
    assert str(folder) not in text


def test_a_model_that_cannot_be_had_says_what_to_do(tmp_path):
    with pytest.raises(nk.NgramError, match="check its name and the network"):
        Pretrained(tmp_path)
    with pytest.raises(nk.NgramError, match="fetch it once"):
        Pretrained("nobody/nothing", download=False)


@pytest.mark.downloads
def test_distilgpt2():
    assert_scores_are_theirs(name := "distilbert/distilgpt2")
    published = transformers.utils.cached_file(name, "tokenizer.json")
    assert nk.NgramCounter(LINES, tokenizer=published).tokenizer == tokenizer_of(name)


@pytest.mark.downloads
def test_whisper_is_steered():
    name = "openai/whisper-tiny"
    whisper = transformers.AutoModelForSpeechSeq2Seq.from_pretrained(name)
    counter = nk.NgramCounter(["Call me Ishmael."] * 9, 3, tokenizer=tokenizer_of(name))
    assert counter["<s>", "ĠCall"] == 9  # As Whisper starts a transcript.
    processor = transformers.AutoProcessor.from_pretrained(name)
    silence = processor(np.zeros(16_000), sampling_rate=16_000, return_tensors="pt").input_features

    def transcript(weight):
        steering = [logits_processor(nk.NgramModel(counter), weight)]
        ids = whisper.generate(silence, language="en", max_new_tokens=9, logits_processor=steering)
        return processor.batch_decode(ids, skip_special_tokens=True)[0].strip()

    assert transcript(9) == "Call me Ishmael." != transcript(0)


def test_its_tokenizers_file_is_its_tokenizer(folder):
    model = Pretrained(folder)
    counted = nk.NgramModel(nk.NgramCounter(LINES, 2, tokenizer=folder / "tokenizer.json"))
    assert nk.Mixture([model, counted], [1, 1]).distribution("She").sum() == approx(1)
    assert model.prob(" was", "<s> She") == model.prob("Ġwas", "<s> She")


def test_a_folder_that_is_not_whole_is_refused(folder, tmp_path):
    shutil.copytree(folder, copy := tmp_path / "copy")
    config = transformers.AutoConfig.from_pretrained(folder, tie_word_embeddings=False)
    transformers.GPT2Model(config).save_pretrained(copy)
    with pytest.raises(nk.NgramError, match="lacks weights"):
        Pretrained(copy)
    (copy / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(nk.NgramError, match="cannot be loaded"):
        Pretrained(copy)
    for file in copy.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(nk.NgramError, match="no tokenizer.json"):
        tokenizer_of(copy)
