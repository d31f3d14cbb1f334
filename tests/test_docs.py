import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shutil.copytree(ROOT / "data", tmp_path / "data")
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    for language, code in [] if page.name == "reference.md" else blocks:  # See test_reference.py.
        if language == "python":
            exec(code, names)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert not doctest.DocTestRunner().run(test, clear_globs=False).failed
            names = test.globs
        elif language == "sh":
            if os.name != "posix":
                pytest.skip("the rest of the page needs a Unix shell")
            subprocess.run(["sh", "-ec", code], check=True)
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
def test_a_notebook_runs_and_was_saved_with_its_outputs(path, tmp_path):
    def outputs(notebook):
        return [bool(cell.get("outputs")) for cell in notebook.cells]

    if "gpt-2" in path.name:
        pytest.importorskip("torch")
    saved = nbformat.read(path, 4)
    fresh = NotebookClient(nbformat.read(path, 4), resources={"metadata": {"path": tmp_path}})
    assert outputs(fresh.execute()) == outputs(saved) and any(outputs(saved))
