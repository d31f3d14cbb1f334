"""Writing a report into a folder without overwriting the user's own files."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from ngramkit.errors import require
from ngramkit.system.output import check_output, replacing
from ngramkit.system.paths import (
    File,
    FilePath,
    Url,
    exists,
    first_bytes,
    make_folder_for,
    within,
)

_PAGES = "report.md", "report.html"
_FIGURES = (
    "likelihood-vs-unknown",
    "likelihood-by-order",
    "perplexity-by-order",
    "em-weights",
    "em-convergence",
    "ngrams",
)
_TABLES = (
    "texts",
    "likelihoods",
    "methods",
    "em",
    "ngrams",
    "good-turing",
    "context-gains",
    "samples",
    "surprisal",
    "explain",
)
# The pages are written first, so that an interrupted report is still recognised as a report.
_NAMES = *_PAGES, *(f"{name}.png" for name in _FIGURES), *(f"{name}.csv" for name in _TABLES)
# A report is recognised by these lines, or by the title that the first release always gave it.
MARKS = {
    "report.md": "<!-- Written by ngramkit report, which may replace it. -->",
    "report.html": '<meta name="generator" content="ngramkit report">',
}
_TITLES = {"report.md": "# An n-gram study", "report.html": "<title>An n-gram study</title>"}


class ReportFolder:
    """A report's folder. Creating one checks that it is writable, and that no file would be lost.

    Only the files of an earlier report may be replaced.
    """

    def __init__(self, folder: FilePath, inputs: Iterable[File], *, compares_models: bool) -> None:
        inputs = list(inputs)
        names = (
            (*_NAMES, "compared-models.png", "compared-models.csv") if compares_models else _NAMES
        )
        self._paths = {name: within(folder, name) for name in names}
        make_folder_for(self._paths["report.html"])
        present = [name for name, path in self._paths.items() if exists(path)]
        our_pages = [name for name in _PAGES if name in present and self._is_our_page(name)]
        for name in present:
            # Figures and tables have no heading, so they count as ours if a page beside them is.
            is_ours = name in our_pages if name in _PAGES else bool(our_pages)
            require(
                is_ours,
                f"{self._paths[name]} is not from an earlier report, and would be lost; "
                "choose another folder",
            )
        for name in present or _NAMES[:1]:
            check_output(self._paths[name], inputs)

    def write(self, files: Mapping[str, bytes]) -> Path | Url:
        """Write every file, given its bytes by name, and return the path of the HTML page."""
        for name, path in self._paths.items():
            with replacing(path) as file:
                file.write(files[name])
        return self._paths["report.html"]

    def _is_our_page(self, name: str) -> bool:
        lines = first_bytes(self._paths[name], 300).decode(errors="replace").splitlines()
        return MARKS[name] in lines or _TITLES[name] in lines
