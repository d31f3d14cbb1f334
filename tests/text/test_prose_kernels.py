"""The kernels behind `prose` against Punkt itself, and against the rule for words as a regex."""

import regex
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

import ngramkit as nk
from ngramkit.text.tokenizers.sentence_ends import ENGLISH_ABBREVIATIONS, Passage, SentenceFinder
from ngramkit.text.unicode_patterns import UNSPACED

ABBREVIATIONS = "пр", "a-bc", "x", "verylongone"
PARTS = [
    *[
        "Mr",
        "mr",
        "Smith",
        "left",
        "J",
        "x",
        "3",
        "1813",
        "e.g",
        "ph.d",
        "bc",
        "a-bc",
        "Пр",
        "да",
        "Verylongone",
        "longone",
        "don't",
    ],
    *[
        "...",
        "--",
        ".",
        ".",
        ".",
        ".",
        "?",
        "!",
        '"',
        '"',
        "'",
        "(",
        ")",
        "]",
        ",",
        ";",
        ":",
        "-",
        "_",
    ],
    *[" "] * 18,
    *[". "] * 6,
]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PARTS), min_size=4, max_size=25))
def test_one_answer_for_each_shape_gives_punkts_ends(parts):
    text, parameters = "".join(parts).strip(), PunktParameters()
    parameters.abbrev_types = {*ENGLISH_ABBREVIATIONS.split(), *ABBREVIATIONS}
    found = SentenceFinder(ABBREVIATIONS, None).find([Passage(text, by_line=False)])
    assert found.sentences() == PunktSentenceTokenizer(parameters).tokenize(text)


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from([*"aZ1٢'-.,< \n>猫ก\u0e31\u200d😀é²", "<s>", "<UNK>", "..."])),
    st.booleans(),
)
def test_words_follow_the_rule(parts, keep_punctuation):
    letter = rf"[[\p{{L}}\p{{N}}\p{{M}}\u200c\u200d]--{UNSPACED}]"
    word = rf"(?=[\p{{L}}\p{{N}}]){letter}+(?:(?:['-]|(?<=\d)[.,](?=\d)){letter}+)*"
    punctuation = r"|\.{3}|--|\S" if keep_punctuation else ""
    rule = rf"(?V1){word}|</?s>|<unk>|<UNK>|{UNSPACED}\p{{M}}*{punctuation}"
    prose = nk.Prose(lowercase=False, keep_punctuation=keep_punctuation)
    assert prose.split("".join(parts)) == regex.findall(rule, "".join(parts))
