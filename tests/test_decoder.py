import copy
import pickle

import numpy as np
import pytest
from corpora import ARPA, corpora, orders, sentences
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import ngramkit as nk
from ngramkit import kenlm
from ngramkit.smoothing.choosing import METHODS


@given(corpora, orders, st.sampled_from(list(METHODS)), sentences, st.booleans())
def test_steps_agree_with_whole_sentences(corpus, order, method, probe, pruned):
    model = nk.NgramModel(nk.NgramCounter(corpus, order), method, prune=[0, 1][: order * pruned])
    decoder, words = model.decoder, [*corpus[0], *probe, "</s>"]
    for first, opening in (decoder.start, ["<s>"]), (decoder.empty, []):
        states, log10s = [first], []
        for word in words:
            log10, state = decoder.step(states[-1], word)
            states.append(state)
            log10s.append(log10)
        assert sum(log10s) == approx(model.log10prob(words, bos=bool(opening)))
        together, following = decoder.steps(states[:-1], words)
        assert (list(together), list(following)) == (log10s, states[1:])
        expected = [model.distribution(opening + words[:end]) for end in range(len(words))]
        assert decoder.distributions(states[:-1]) == approx(np.array(expected))


def test_histories_with_the_same_future_share_a_state(tiny):
    decoder = nk.NgramModel(tiny).decoder
    assert decoder.step(decoder.start, "z")[1] == decoder.empty


def test_states_and_ids_are_checked(tiny):
    decoder = nk.NgramModel(tiny).decoder
    for state in -1, 10**9:
        with pytest.raises(ValueError, match="not one of this model's"):
            decoder.step(state, "a")
        with pytest.raises(ValueError, match="not one of this model's"):
            decoder.steps([state], ["a"])
        with pytest.raises(ValueError, match="not one of this model's"):
            decoder.steps([0], np.array([state]))


def test_the_kenlm_module(tmp_path):
    (path := tmp_path / "m.arpa").write_text(ARPA)
    config = kenlm.Config()
    config.load_method = 0
    model = pickle.loads(pickle.dumps(kenlm.LanguageModel(str(path), config)))
    assert (model.order, model.path) == (2, bytes(path))
    assert model.score("a b") == model.score(b"a  b\n") == approx(-0.563837, abs=1e-6)
    assert model.perplexity("a b") == approx(10 ** (0.563837 / 3))
    assert [row[1:] for row in model.full_scores("a z")] == [(2, False), (1, True), (1, False)]
    assert [word in model for word in ("a", b"a", "<s>", "<unk>", "z")] == [True] * 3 + [False] * 2

    state, after = kenlm.State(), kenlm.State()
    assert model.BaseScore(state, "a", after) == approx(-0.39794)
    assert model.BaseScore(state, "<s>", after) == -99
    model.BeginSentenceWrite(state)
    assert len({state, after, copy.copy(state), copy.deepcopy(state)}) == 1
    full = model.BaseFullScore(state, "a", state)
    assert (full.log_prob, full.ngram_length, full.oov) == (approx(-0.154902), 2, False)
    model.NullContextWrite(state)
    assert state == kenlm.State() != after

    for bad in tmp_path / "missing.arpa", __file__:
        with pytest.raises(OSError):
            kenlm.Model(bad)
