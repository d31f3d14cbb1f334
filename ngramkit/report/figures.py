"""The report's figures, laid out from `plots`."""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ngramkit import plots
from ngramkit.report.findings import Findings

_WIDTH = 9


def draw_figures(findings: Findings) -> Iterator[tuple[str, bytes]]:
    """Each figure's name, and its PNG."""
    devs, matrices, methods = findings.devs, findings.matrices, findings.tables["methods"]

    figure = Figure((_WIDTH, 5), layout="constrained")
    plots.likelihood_vs_unknown({name: matrices[name] for name in devs}, ax=figure.subplots())
    yield "likelihood-vs-unknown", _png(figure)

    figure = _panels(
        list(matrices), lambda name, ax: plots.likelihood_by_order(matrices[name], ax=ax)
    )
    yield "likelihood-by-order", _png(figure)

    figure = _panels(
        devs, lambda name, ax: plots.perplexity_by_order(methods[methods.text == name], ax=ax), 5.5
    )
    yield "perplexity-by-order", _png(figure)

    yield "em-weights", _png(_panels(devs, lambda n, ax: plots.em_weights(findings.em[n], ax=ax)))
    figure = _panels(devs, lambda n, ax: plots.em_convergence(findings.em[n], ax=ax), sharey=False)
    yield "em-convergence", _png(figure)

    figure = Figure((_WIDTH, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    plots.distinct_ngrams(findings.counter, ax=left)
    plots.good_turing_fit(findings.counter, ax=right)
    yield "ngrams", _png(figure)


def _panels(
    names: Sequence[str], draw: Callable[[str, Axes], Any], height: float = 3.8, sharey: bool = True
) -> Figure:
    """A titled panel for each name, above one legend."""
    columns = min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    figure = Figure((_WIDTH, height * rows), layout="constrained")
    axes = figure.subplots(rows, columns, sharey=sharey, squeeze=False).ravel()
    for index, (name, ax) in enumerate(zip(names, axes, strict=False)):
        draw(name, ax)
        ax.get_legend().remove()
        ax.set_title(
            name if len(name) < 36 else f"...{name[-32:]}", parse_math=False, size="medium"
        )
        if index % columns:
            ax.set_ylabel("")
    for ax in axes[len(names) :]:
        ax.remove()
    handles, labels = axes[0].get_legend_handles_labels()
    across = len(labels) if len(labels) <= 6 else 4
    figure.legend(handles, labels, loc="outside lower center", ncols=across, frameon=False)
    return figure


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=150, metadata={"Software": None})
    return buffer.getvalue()
