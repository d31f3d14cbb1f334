import gzip
import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from corpora import zipf_corpus
from pytest import approx

import ngramkit as nk

FOLDER = Path(__file__).parents[1] / "kenlm-binaries"
TEXT, SCORES = json.loads((FOLDER / "scores.json").read_text()).values()


@pytest.mark.parametrize("name", SCORES)
def test_each_kind_scores_as_in_kenlm(name):
    expected = approx(list(map(float, SCORES[name].split())), abs=1e-5)
    model, stand_in = nk.load(FOLDER / f"{name}.bin"), nk.kenlm.Model(FOLDER / f"{name}.bin")
    assert model.evaluate(TEXT).per_token.log10prob.tolist() == expected
    assert model.vocabulary.is_closed == ("closed" in name)
    assert [log10 for line in TEXT for log10, _, _ in stand_in.full_scores(line)] == expected
    steps, state = [], nk.kenlm.State()
    for line in TEXT:
        stand_in.BeginSentenceWrite(state)
        steps += [stand_in.BaseScore(state, word, state) for word in [*line.split(), "</s>"]]
    assert steps == expected


def test_a_trie_converts_back_to_its_arpa(cli):
    cli("convert", FOLDER / "trie-short.bin", "back.arpa")
    back, original = nk.load("back.arpa"), nk.load(FOLDER / "model.arpa")
    assert back.info()["ngrams"] == original.info()["ngrams"]
    for context in "<s>", TEXT[0].split()[:3]:
        assert dict(back.predict(context, 999)) == approx(dict(original.predict(context, 999)))


def test_a_probing_file_does_all_that_needs_no_list(cli):
    Path("m.bin.gz").write_bytes(gzip.compress((FOLDER / "probing.bin").read_bytes()))
    model, original = nk.load("m.bin.gz"), nk.load(FOLDER / "model.arpa")
    assert dict(model.predict("<s> it", 999)) == approx(dict(original.predict("<s> it", 999)))
    assert nk.perplexities(model, TEXT) == approx(nk.perplexities(original, TEXT))
    assert model.explain("was", "it").probability.iloc[-1] == approx(original.prob("was", "it"))
    assert len(model.generate(2, seed=0)) == 2
    assert cli("classify", "t.txt", "--model", "m.bin.gz", "--model", FOLDER / "trie.bin")[0]
    with pytest.raises(nk.NgramError, match="not one of this model's"):
        model.decoder.step(10**6, "it")
    for command in (
        "convert m.bin.gz",
        "pack m.bin.gz --output",
        "prune m.bin.gz --size 200 --output",
    ):
        assert "only their hashes" in cli(*command.split(), "out.ngk", status=1)[1]


@pytest.fixture(params=["kneser-ney", "katz", "closed", "pruned"])
def written(request, tmp_path):
    counter = nk.NgramCounter(zipf_corpus(0), 4, unk=request.param != "closed", min_count=2)
    model = nk.NgramModel(counter, "katz" if request.param == "katz" else "kneser-ney")
    model = nk.prune(model, size=900) if request.param == "pruned" else model
    model.save(tmp_path / "m.bin")
    return model, str(tmp_path / "m.bin"), list(map(" ".join, zipf_corpus(1)))


def test_what_we_write_we_read(written):
    model, path, lines = written
    assert np.array_equal(nk.load(path).log10probs(lines), model.log10probs(lines))


def test_kenlm_reads_what_we_write(written, tmp_path):
    """Its states show that the signs which stop its searches are as `build_binary` sets them."""
    kenlm, (model, path, lines) = pytest.importorskip("kenlm"), written
    model.save(tmp_path / "m.arpa")
    binary, arpa = kenlm.Model(path), kenlm.Model(str(tmp_path / "m.arpa"))
    for line in lines:
        found, expected = (np.array(list(each.full_scores(line))) for each in (binary, arpa))
        assert found == approx(expected, abs=1e-6)  # ARPA has rounded the values.
    assert model.log10probs(lines) == approx(list(map(binary.score, lines)), abs=1e-4)


def test_what_kenlm_cannot_hold_is_refused(cli):
    for options, cause in (
        (["--order", 1], "no unigram"),
        (["--smoothing", "laplace"], "cannot hold"),
    ):
        assert cause in cli("train", "t.txt", *options, "--output", "m.binary", status=1)[1]


@pytest.mark.hypothesis  # So that it also runs with bounds checks.
@pytest.mark.parametrize("name", ["probing", "trie", "trie-quantised-short"])
def test_damage_never_crashes(tmp_path, name):
    whole, chance, refused = (FOLDER / f"{name}.bin").read_bytes(), random.Random(0), 0
    for number in range(400):
        at = chance.randrange(8, chance.choice([150, len(whole)]))
        rest = b"" if number % 10 == 0 else chance.randbytes(2) + whole[at + 2 :]
        (path := tmp_path / f"{number}.bin").write_bytes(whole[:at] + rest)
        try:
            nk.load(path).log10probs(TEXT)
            assert rest, "a file that was cut short was opened"
        except nk.NgramError as error:
            assert str(path) in str(error)
            refused += 1
    assert refused > 100


def test_a_file_without_its_words_says_so(tmp_path):
    data = bytearray((FOLDER / "probing.bin").read_bytes())
    data[100] = 0
    (tmp_path / "m.bin").write_bytes(data)
    with pytest.raises(nk.NgramError, match="no list of its words"):
        nk.load(tmp_path / "m.bin")


DATATROVE = """
import sys
if sys.argv[2] == "ours":
    import ngramkit.kenlm
    ngramkit.kenlm.install()
from datatrove.utils import perplexity
perplexity.hf_hub_url = lambda repository, name: name
suffix = lambda name: ".model" if name.endswith(".model") else ""
perplexity.cached_asset_path_or_download = lambda name: sys.argv[1] + suffix(name)
model = perplexity.KenlmModel("wikipedia", "en")
print([model.get_perplexity(paragraph) for paragraph in sys.stdin.read().split("\\n\\n")])
"""


def test_datatrove_gives_the_same_perplexities(cli):
    pytest.importorskip("kenlm"), pytest.importorskip("datatrove")
    options = "--normalize", "ccnet", "--tokenizer", "bpe", "--pieces", 2000
    cli("train", nk.example.TRAIN, *options, "--output", "en.arpa.bin")
    text = nk.example.DEV1.read_text()[:50_000]
    ours, theirs = (
        json.loads(
            subprocess.check_output(
                [sys.executable, "-c", DATATROVE, "en.arpa.bin", who], input=text, text=True
            )
        )
        for who in ("ours", "theirs")
    )
    assert ours == approx(theirs, rel=1e-5, abs=0.1) and len(set(ours)) > 50  # It rounds to 0.1.
