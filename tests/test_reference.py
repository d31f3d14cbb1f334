"""Every public name explains itself in `help()`, with an example that runs."""

import doctest
import inspect
from importlib.util import find_spec

import make_reference
import matplotlib.pyplot
import pytest
from make_reference import SECTIONS, entries, is_callable, sections, signature

import ngramkit as nk
import ngramkit.report

HAS_NEURAL = bool(find_spec("torch"))
PUBLIC = {
    name: value
    for title, names in SECTIONS.items()
    if HAS_NEURAL or title != "Networks"
    for name, value in entries(names)
}
# Users get these from ngramkit, so their docstrings list attributes and not parameters.
RESULTS = "OrderCounts", "Vocabulary", "Decoder", "Evaluation", "ProbabilityMatrix", "Histories"
RESULTS += "Ngrams", "OrderSummary", "Overlap"


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.downloads] * ("neural" in name)) for name in PUBLIC],
)
def test_a_public_name_is_explained(name, tmp_path, monkeypatch):
    value = PUBLIC[name]
    found = {section.kind.value: section.value for section in sections(value)}
    assert "text" in found
    if is_callable(value):
        if name.rpartition(".")[2] not in RESULTS:
            explained = [parameter.name.lstrip("*") for parameter in found.get("parameters", [])]
            assert explained == list(signature(value).parameters)
        returns = not inspect.isclass(value) and inspect.signature(value).return_annotation
        assert ("returns" in found) == bool(returns)
        assert "examples" in found

    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(value), {}, name, None, 0)
    assert not doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples).failed
    matplotlib.pyplot.close("all")


def test_no_public_name_is_left_out():
    exported = [
        getattr(m, name) for m in (nk, nk.smoothing, nk.tuning, nk.report) for name in m.__all__
    ]
    for module in nk.plots, nk.study:
        functions = (f for name, f in vars(module).items() if not name.startswith("_"))
        exported += [f for f in functions if getattr(f, "__module__", None) == module.__name__]
    assert {value for value in exported if not inspect.ismodule(value)} <= set(PUBLIC.values())


@pytest.mark.skipif(not HAS_NEURAL, reason="the page covers the neural extra too")
def test_the_reference_page_is_current():
    current = make_reference.PAGE.read_text(encoding="utf-8") == make_reference.page()
    assert current, "run: python docs/make_reference.py"
