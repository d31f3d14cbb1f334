"""The classes of characters, as bits. A table of them is indexed by code point."""

import numpy as np
from numpy.typing import NDArray

CodePoints = NDArray[np.uint32]
Classes = NDArray[np.uint16]

SPACE = 1
ALPHANUMERIC = 2  # It can start a word.
IN_WORD = 4  # A letter, number, mark or joiner, of a script with spaces.
DIGIT = 8
MARK = 16
UNSPACED = 32  # Of a script that puts no spaces between words.
STOP = 64  # It is not ASCII, and may end a sentence.
CLOSER = 128  # An ASCII closing quote or bracket.
LETTER = 256
CAPITAL = 512
SMALL = 1024  # In lower case.
