"""The paths of the bundled novels."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel has them inside the package, and a checkout beside it.
_FOLDER = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "data"

TRAIN = _FOLDER / "train.txt"  # Emma, and Sense and Sensibility
DEV1 = _FOLDER / "dev1.txt"  # Persuasion
DEV2 = _FOLDER / "dev2.txt"  # Moby Dick
