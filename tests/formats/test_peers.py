"""Agreement with outside tools. Each test is skipped where its tool is not installed."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from corpora import ARPA, MENDED_BY_HAND
from pytest import approx

import ngramkit as nk
from ngramkit import kenlm as ours

LINES = nk.example.DEV1.read_text().splitlines()[:1500]

DECODE = """
import sys, numpy as np
if sys.argv[2] == "ours":
    from ngramkit import kenlm
    kenlm.install()
import kenlm, pyctcdecode
assert ("ngramkit" in kenlm.__name__) == (sys.argv[2] == "ours")
labels = ["", *" abcdefghijklmnopqrstuvwxyz'"]
decoder = pyctcdecode.build_ctcdecoder(labels, sys.argv[1])
folder = "1" if sys.argv[2] == "ours" else "2"
exec(sys.argv[3])
plain, random = pyctcdecode.build_ctcdecoder(labels), np.random.default_rng(0)
for line in sys.stdin:
    frames = [n for letter in line if letter in labels for n in (labels.index(letter), 0)]
    logits = random.normal(5.5 * np.eye(len(labels))[frames], 1.3)
    print(decoder.decode(logits, beam_width=20), plain.decode(logits, beam_width=1), sep="|")
"""


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")


@pytest.fixture(scope="module", params=["kneser-ney", "katz", "pruned"])
def arpa(request, austen, austen_model, tmp_path_factory):
    pruned = request.param == "pruned"
    model = nk.prune(austen_model, size=80_000) if pruned else nk.NgramModel(austen, request.param)
    model.save(path := tmp_path_factory.mktemp("peers") / "m.arpa")
    return model, str(path)


def test_kenlm_scores_our_files_as_we_do(arpa):
    kenlm, (model, path) = pytest.importorskip("kenlm"), arpa
    theirs, mine = kenlm.Model(path), ours.Model(path)
    assert model.log10probs(LINES) == approx([theirs.score(line) for line in LINES], rel=1e-5)
    for line in [*LINES[:200], "<s> She was </s> <unk> here"]:
        for bos, eos in (True, True), (False, False):
            assert mine.score(line, bos, eos) == approx(theirs.score(line, bos, eos), rel=1e-5)
            expected = np.array([*theirs.full_scores(line, bos, eos)])
            assert np.array([*mine.full_scores(line, bos, eos)]) == approx(expected, rel=1e-5)


ODD_FILES = {name: text.encode() for name, (text, *_) in MENDED_BY_HAND.items() if name != "grep"}
ODD_FILES |= {repr(word): ARPA.encode().replace(b"b", word) for word in (b"\xe9", b"\xff", b"b\fc")}


@pytest.mark.parametrize("name", ODD_FILES)
def test_the_stand_in_loads_odd_files_as_kenlm_does(name, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    (path := tmp_path / "m.arpa").write_bytes(ODD_FILES[name])
    theirs, mine = kenlm.Model(str(path)), ours.Model(path)
    for line in "a b", "b a", "a z", "a <UNK> é", b"a \xe9", b"a \xff":
        assert mine.score(line) == approx(theirs.score(line), abs=1e-5)


@pytest.mark.parametrize("unk", [True, False])
def test_kenlm_has_the_same_unknown_word(unk, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    model = nk.NgramModel(nk.NgramCounter(["GO <UNK> NOW"] * 2 + ["GO HOME NOW"], 2, unk=unk))
    model.save(path := tmp_path / "m.arpa")
    assert model.log10prob("GO AWAY NOW") == approx(kenlm.Model(str(path)).score("GO AWAY NOW"))


def test_pyctcdecode_gives_the_same_transcripts(tmp_path):
    pytest.importorskip("kenlm"), pytest.importorskip("pyctcdecode")
    model = nk.NgramModel(nk.NgramCounter(nk.example.TRAIN, 3, tokenizer="prose"))
    model.save(path := tmp_path / "m.arpa")
    spoken = "\n".join(" ".join(model.tokenizer.split(line)) for line in LINES if len(line) > 60)
    model.save(tmp_path / "model.ngk"), (tmp_path / "1").mkdir(), (tmp_path / "2").mkdir()
    page = (Path(__file__).parents[2] / "docs/decoders.md").read_text()
    recipe = page.partition("```py\n")[2].partition("```")[0]
    mine, by_recipe, theirs, theirs_by_recipe = (
        subprocess.check_output(
            [sys.executable, "-c", DECODE, path, *how], input=spoken[:1500], text=True, cwd=tmp_path
        )
        for how in (
            ["ours", ""],
            ["ours", recipe],
            ["theirs", ""],
            ["theirs", recipe.replace("nk.kenlm.install()", "")],
        )
    )
    assert "unigrams=" in recipe and mine == by_recipe == theirs == theirs_by_recipe
    assert any(len(set(line.split("|"))) == 2 for line in mine.splitlines()), "the model had no say"


@needs("lmplz")
@pytest.mark.parametrize("prune", [[0], [0, 0, 1], [1, 1, 2]])
def test_kneser_ney_is_lmplzs(austen, tmp_path, prune):
    def entries(arpa):
        rows = (line.split("\t") for line in arpa.splitlines() if "\t" in line)
        return {w: (0 if w == "<s>" else float(p), float(b[0]) if b else 0) for p, w, *b in rows}

    text = "".join(
        f"{line}\n" for line in nk.example.TRAIN.read_text().splitlines() if line.split()
    )
    command = ["lmplz", "-o", "5", "-S", "500M", "--prune", *map(str, prune)]
    theirs = entries(subprocess.check_output(command, input=text, text=True))
    nk.NgramModel(austen, prune=prune).save(tmp_path / "m.arpa")
    mine = entries((tmp_path / "m.arpa").read_text())
    assert mine.keys() == theirs.keys()
    assert np.abs(np.subtract([mine[ngram] for ngram in theirs], [*theirs.values()])).max() < 1e-5


@needs("irstlm")
def test_irstlm_loads_our_files(arpa, tmp_path):
    model, path = arpa
    known = [
        line for line in LINES if line.split() and all(w in model.vocabulary for w in line.split())
    ]
    (text := tmp_path / "text").write_text("".join(f"<s> {line} </s>\n" for line in known))
    out = subprocess.check_output(["irstlm", "compile-lm", path, f"--eval={text}"], text=True)
    assert float(out.split("PP=")[1].split()[0]) == approx(
        model.evaluate(known).perplexity, rel=1e-3
    )


@needs("sphinx_lm_convert")
def test_sphinxbase_loads_our_files(arpa, tmp_path):
    subprocess.run(["sphinx_lm_convert", "-i", arpa[1], "-o", tmp_path / "m.lm.bin"], check=True)
    assert (tmp_path / "m.lm.bin").stat().st_size > 100_000
