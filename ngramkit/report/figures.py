"""The report's figures, laid out from `plots`."""

import io
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ngramkit import plots
from ngramkit.report.findings import Findings
from ngramkit.system.fonts import can_draw, literal_text

_WIDTH_INCHES = 9


def draw_figures(findings: Findings) -> Iterator[tuple[str, bytes]]:
    """Yield each figure's name and its PNG bytes."""
    devs = findings.devs
    matrices = findings.matrices
    methods = findings.tables["methods"]
    # A name in a script that no installed font has gives way to its role, which the page lists.
    labels = {name: name if can_draw(name) else role for name, role in findings.roles.items()}
    subplots = partial(_titled_subplots, labels)

    figure = Figure((_WIDTH_INCHES, 5), layout="constrained")
    plots.likelihood_vs_unknown(
        {labels[name]: matrices[name] for name in devs}, ax=figure.subplots()
    )
    yield "likelihood-vs-unknown", _png(figure)

    figure = subplots(
        list(matrices), lambda name, ax: plots.likelihood_by_order(matrices[name], ax=ax)
    )
    yield "likelihood-by-order", _png(figure)

    figure = subplots(
        devs,
        lambda name, ax: plots.perplexity_by_order(methods[methods.text == name], ax=ax),
        height=5.5,
    )
    yield "perplexity-by-order", _png(figure)

    figure = subplots(devs, lambda name, ax: plots.em_weights(findings.em[name], ax=ax))
    yield "em-weights", _png(figure)

    figure = subplots(
        devs, lambda name, ax: plots.em_convergence(findings.em[name], ax=ax), sharey=False
    )
    yield "em-convergence", _png(figure)

    figure = Figure((_WIDTH_INCHES, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    plots.distinct_ngrams(findings.counter, ax=left)
    plots.good_turing_fit(findings.counter, ax=right)
    yield "ngrams", _png(figure)

    if (compared := findings.tables.get("compared-models")) is not None:
        yield "compared-models", _png(_model_bars(compared))


def _model_bars(table: pd.DataFrame) -> Figure:
    """Panels for fit, size and speed, with a bar for each model, coloured by its tokenizer."""
    figure = Figure((_WIDTH_INCHES, 1.2 + 0.35 * len(table)), layout="constrained")
    panels = {
        "bits_per_character": "Bits per character",
        "megabytes": "Megabytes",
        "characters_per_second": "Characters per second",
    }
    axes = figure.subplots(1, len(panels), sharey=True)
    colours = [f"C{number}" for number in table.tokenizer.factorize()[0]]
    for ax, (column, label) in zip(axes, panels.items(), strict=True):
        ax.barh(
            range(len(table)),
            table[column].replace(math.inf, math.nan),
            color=colours,
            log=ax is not axes[0],
        )
        ax.set_xlabel(label)
        ax.tick_params(axis="x", which="minor", labelbottom=False)
        ax.spines[["top", "right"]].set_visible(False)
    names = [name if can_draw(name) else f"model {n}" for n, name in enumerate(table.model, 1)]
    axes[0].set_yticks(range(len(table)), [name[:42] for name in names], parse_math=False)
    axes[0].invert_yaxis()
    return figure


def _titled_subplots(
    titles: Mapping[str, str],
    names: Sequence[str],
    draw: Callable[[str, Axes], Any],
    height: float = 3.8,
    sharey: bool = True,
) -> Figure:
    """A figure with a titled subplot per name, and one shared legend below them."""
    columns = min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    figure = Figure((_WIDTH_INCHES, height * rows), layout="constrained")
    axes = figure.subplots(rows, columns, sharey=sharey, squeeze=False).ravel()
    for index, (name, ax) in enumerate(zip(names, axes, strict=False)):
        draw(name, ax)
        ax.get_legend().remove()
        title = (
            titles[name]
            if len(titles[name]) < 36
            else f"{titles[name][:17]}...{titles[name][-15:]}"
        )
        ax.set_title("", size="medium").set(**literal_text(title))
        if index % columns > 0:  # Only the leftmost column keeps its label.
            ax.set_ylabel("")
    for ax in axes[len(names) :]:
        ax.remove()
    handles, labels = axes[0].get_legend_handles_labels()
    legend_columns = len(labels) if len(labels) <= 6 else 4
    figure.legend(handles, labels, loc="outside lower center", ncols=legend_columns, frameon=False)
    return figure


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=150, metadata={"Software": None})
    return buffer.getvalue()
