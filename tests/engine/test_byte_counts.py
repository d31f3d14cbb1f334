from hypothesis import given
from hypothesis import strategies as st

from ngramkit.engine.lexing.byte_counts import count_characters, count_newlines


@given(st.text("ab é猫\n\t\r\0", min_size=20, max_size=200))
def test_counts_agree_with_pythons(text):
    data = text.encode()
    assert count_newlines(data) == text.count("\n")
    assert count_characters(data) == sum(len(word) + 1 for word in text.split())
