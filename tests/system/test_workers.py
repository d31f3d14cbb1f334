"""A loaded model reaches `multiprocessing` workers as the name of its file."""

import multiprocessing
import pickle
from multiprocessing.reduction import ForkingPickler

import pytest

import ngramkit as nk

TEXT = [f"a w{n} b" for n in range(4000)]


def trained(text=TEXT):
    return nk.NgramModel(nk.NgramCounter(text, 3))


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("trie.ngk", trained),
        ("packed.ngk", lambda: nk.pack(trained())),
        ("mixture.ngk", lambda: nk.Mixture([trained(), trained(["a b"])], [1, 1])),
        ("probing.bin", trained),
    ],
)
def test_a_task_carries_only_the_name_and_a_pickle_everything(tmp_path, name, make):
    make().save(path := tmp_path / name)
    model = nk.load(path)
    task, whole = ForkingPickler.dumps(model), pickle.dumps(model)
    assert len(task) < 1000 < 50_000 < len(whole)
    assert pickle.loads(task) is pickle.loads(task)
    assert pickle.loads(task).log10prob("a w1 b") == model.log10prob("a w1 b")
    path.rename(tmp_path / "elsewhere")
    assert pickle.loads(whole).log10prob("a w1 b") == model.log10prob("a w1 b")


def test_workers_never_see_another_model_under_the_same_name(tmp_path):
    trained().save(path := tmp_path / "m.ngk")
    model = nk.load(path)
    expected, on_its_way = [model.log10prob("a w1 b")], ForkingPickler.dumps(model.log10prob)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(model.log10prob, ["a w1 b"]) == expected
        path.rename(tmp_path / "earlier")
        trained(["c d"]).save(path)
        assert pool.map(model.log10prob, ["a w1 b"]) == expected
    score = pickle.loads(on_its_way)
    with pytest.raises(nk.NgramError, match="changed while a task"):
        score("a w1 b")


@pytest.mark.parametrize("smoothing", ["kneser-ney", "laplace"])
def test_a_decoder_can_be_sent(smoothing):
    decoder = nk.NgramModel(nk.NgramCounter(TEXT, 3), smoothing).decoder
    assert pickle.loads(pickle.dumps(decoder)).step(decoder.start, "a") == decoder.step(
        decoder.start, "a"
    )
