"""No result depends on how the work is cut up."""

import pytest
from corpora import corpora, orders
from hypothesis import given
from hypothesis import strategies as st

import ngramkit as nk
from ngramkit.engine import building, dealing, rows, trie
from ngramkit.text import blocks

sizes = st.integers(1, 40)


def outputs(folder, order, method):
    counter = nk.NgramCounter(folder / "text", order)
    counter.save(folder / "counts")
    nk.NgramModel(counter, method).save(folder / "m.arpa")
    nk.NgramModel(nk.NgramCounter.load(folder / "counts"), method).save(folder / "counted.ngk")
    model = nk.load(folder / "m.arpa")
    files = [(folder / name).read_bytes() for name in ("counts", "m.arpa", "counted.ngk")]
    scores = model.evaluate(folder / "text").per_token.log10prob.tolist()
    return files, scores, model.generate(3, seed=0)


@given(corpora, orders, st.sampled_from(["kneser-ney", "katz"]), sizes, sizes, st.integers(1, 4))
def test_block_sizes_and_threads(tmp_path, corpus, order, method, text, ngrams, threads):
    (tmp_path / "text").write_text("\n".join(map(" ".join, corpus)), encoding="utf-8")
    expected = outputs(tmp_path, order, method)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NGRAMKIT_THREADS", str(threads))
        patch.setattr(blocks, "BLOCK_BYTES", 8 * text)
        for module, name in (
            (trie, "BLOCK"),
            (building, "BLOCK"),
            (rows, "PART_ROWS"),
            (dealing, "PIECE"),
        ):
            patch.setattr(module, name, ngrams)
        patch.setattr(dealing, "TALLY_BITS", threads)
        assert outputs(tmp_path, order, method) == expected
