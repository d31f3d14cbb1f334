import io
from pathlib import Path

import pytest
from corpora import corpora, everything, orders
from hypothesis import given
from hypothesis import strategies as st

import ngramkit as nk


def read(text, **options):
    return nk.NgramCounter.load(io.BytesIO(text.encode()), **options)


@given(corpora, corpora, orders, st.sampled_from(["c.txt", "c.gz", "c.ngk"]))
def test_saving_and_adding_text_later(tmp_path, first, second, order, name):
    nk.NgramCounter(first, order).save(tmp_path / name)
    later = nk.NgramCounter.load(tmp_path / name, order=order).with_text(second)
    both = nk.NgramCounter(first + second, order)
    assert (later.vocabulary, everything(later)) == (both.vocabulary, everything(both))


@given(
    corpora, st.sampled_from([{"min_count": 3}, {"max_vocabulary": 2}, {"vocabulary": ["b", "z"]}])
)
def test_restricting_equals_counting_with_the_option(corpus, options):
    later, at_once = (
        nk.NgramCounter(corpus).restricted(**options),
        nk.NgramCounter(corpus, **options),
    )
    assert (later.vocabulary, everything(later)) == (at_once.vocabulary, everything(at_once))


def test_srilm_style_and_top_order_only():
    expected = everything(nk.NgramCounter(["a 7", "a 7"], 2))
    assert (
        everything(read("<s>\t2\n<s> a\t2\na\t2\na 7\t1\n7\t2\n7 </s>\t2\n</s>\t2\na 7\t1"))
        == expected
    )
    assert everything(read("\ufeff<s> a 2\r\n\r\na 7 2 \r\n7 </s> 2\r\n")) == expected


def test_counts_beyond_32_bits():
    counter = read("a b\t6000000000\na c\t2000000000\n")
    assert counter["a"] == 8_000_000_000
    assert nk.NgramModel(counter).prob("b", "a") == pytest.approx(0.75)


@pytest.mark.parametrize("line", ["a b", "a\t-1", "a\t1.5", "12", "a\t1e30", "a\t1,000"])
def test_a_bad_line_is_named(line):
    with pytest.raises(nk.NgramError, match="line 2: expected words and then a whole number"):
        read(f"a\t1\n{line}\n")


def test_an_order_that_was_not_counted_is_refused():
    with pytest.raises(nk.NgramError, match="stops at order 2"):
        read("a b\t1\n", order=3)


def test_commands(cli):
    cli("count", "t.txt", "--order", 3, "--output", "t.counts")
    assert cli("count", "t.txt", "--order", 3)[0] == Path("t.counts").read_text()
    assert (
        "a b </s>\t3\n" in cli("count", "t.txt", "--counts", "t.counts", "--counts", "t.counts")[0]
    )
    cli("train", "--counts", "t.counts", "--output", "counted.ngk")
    cli("train", "t.txt", "--order", 3, "--output", "read.ngk")
    assert Path("counted.ngk").read_bytes() == Path("read.ngk").read_bytes()
