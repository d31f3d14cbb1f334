"""Figures. Each function draws on the Matplotlib axes `ax`, or on new ones, and returns them."""

from collections.abc import Mapping, Sequence
from itertools import compress, cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter
lazy from matplotlib import pyplot

from ngramkit import study
from ngramkit.counts.counter import NgramCounter
from ngramkit.engine.array_types import Floats
from ngramkit.errors import require
from ngramkit.evaluation.probability_matrix import ProbabilityMatrix
from ngramkit.system.fonts import literal_text

_LIKELIHOOD_LABEL = "Average log-likelihood (bits per token)"
_MARKERS = "os^Dv<P*"


def likelihood_vs_unknown(
    matrices: Mapping[str, ProbabilityMatrix],
    *,
    uniform_weight: float = 0.1,
    ax: Axes | None = None,
) -> Axes:
    """Plot likelihood against the fraction of unknown n-grams: a line per text, a point per order.

    Args:
        matrices: Each text's `ProbabilityMatrix` from `Evaluator.by_order`, by name.
        uniform_weight: The weight of the uniform model, with which each order is interpolated.
        ax: The Matplotlib axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> matrix = nk.Evaluator.by_order(counter).matrix(["a b", "c a"])
        >>> nk.plots.likelihood_vs_unknown({"dev": matrix}).lines[0].get_label()
        'dev, r = -1.00'
    """
    ax = _labelled_axes(ax, "Fraction of n-grams unknown to the model", _LIKELIHOOD_LABEL)
    # Neighbouring lines have their order labels on opposite sides, so that fewer overlap.
    for (name, matrix), marker, side in zip(matrices.items(), cycle(_MARKERS), cycle([1, -1])):
        table = study.likelihoods(matrix, uniform_weight)
        x, y = table.unknown_fraction, table.average_log_likelihood
        correlation = study.correlation(table)
        label = str(name) if np.isnan(correlation) else f"{name}, r = {correlation:.2f}"
        (line,) = ax.plot(x, y, marker=marker, label=label)
        for order, point in enumerate(zip(x, y, strict=True), 1):
            ax.annotate(
                str(order),
                point,
                xytext=(3 * side, 10 * side),
                textcoords="offset points",
                color=line.get_color(),
                ha="center",
                va="center",
            )
    ax.set_xlim(0, 1.03)
    ax.margins(y=0.1)
    return _with_legend(ax)


def likelihood_by_order(
    matrix: ProbabilityMatrix,
    *,
    uniform_weights: Sequence[float] = study.UNIFORM_WEIGHTS,
    ax: Axes | None = None,
) -> Axes:
    """Plot likelihood against order, with a line per weight of the uniform model.

    Args:
        matrix: A `ProbabilityMatrix` from `Evaluator.by_order`.
        uniform_weights: The weights of the uniform model, with which each order is interpolated.
        ax: The Matplotlib axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> matrix = nk.Evaluator.by_order(counter).matrix(["a b", "c a"])
        >>> ax = nk.plots.likelihood_by_order(matrix, uniform_weights=[0.1, 0.5])
        >>> [line.get_label() for line in ax.lines]
        ['10% uniform', '50% uniform']
    """
    ax = _labelled_axes(ax, "Order", _LIKELIHOOD_LABEL, integer_x=True)
    for weight, marker in zip(uniform_weights, cycle(_MARKERS)):
        table = study.likelihoods(matrix, weight)
        label = f"{weight:.0%} uniform"
        ax.plot(table.order, table.average_log_likelihood, marker=marker, label=label)
    return _with_legend(ax)


def perplexity_by_order(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot perplexity without OOV against order: a line and a 95% band per smoothing method.

    Args:
        table: One text's rows of `study.compare_methods`.
        ax: The Matplotlib axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> table = nk.study.compare_methods(counter, {"dev": ["a b"]}, ["laplace"])
        >>> nk.plots.perplexity_by_order(table).lines[0].get_label()
        'laplace'
    """
    ax = _labelled_axes(ax, "Order", "Perplexity without OOV", integer_x=True)
    for (method, rows), marker in zip(table.groupby("method", sort=False), cycle(_MARKERS)):
        (line,) = ax.plot(
            rows.order, rows.perplexity_without_oov, marker=marker, ms=4, lw=1, label=str(method)
        )
        ax.fill_between(rows.order, rows.low, rows.high, color=line.get_color(), alpha=0.25, lw=0)
    ax.set_yscale("log")
    is_wide_range = table.high.max() > 5 * table.low.min()
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)) if is_wide_range else MaxNLocator(6))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    ax.yaxis.set_minor_formatter(NullFormatter())
    return _with_legend(ax)


def em_weights(progress: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot each model's weight at each step of EM.

    Args:
        progress: A table from `study.em_progress`.
        ax: The Matplotlib axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> matrix = nk.Evaluator.by_order(counter).matrix(["a b", "c a"])
        >>> ax = nk.plots.em_weights(nk.study.em_progress(matrix))
        >>> [line.get_label() for line in ax.lines]
        ['uniform', '1-gram', '2-gram']
    """
    ax = _labelled_axes(ax, "EM step", "Weight", integer_x=True)
    model_names = progress.columns[1:-2]  # Between `step` and the two likelihoods.
    for name in model_names:
        ax.plot(progress.step, progress[name], label=name)
    return _with_legend(ax)


def em_convergence(progress: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot the likelihood of the fitted and the held-out half of a text at each step of EM.

    Args:
        progress: A table from `study.em_progress`.
        ax: The Matplotlib axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> matrix = nk.Evaluator.by_order(counter).matrix(["a b", "c a"])
        >>> nk.plots.em_convergence(nk.study.em_progress(matrix)).get_xlabel()
        'EM step'
    """
    ax = _labelled_axes(ax, "EM step", _LIKELIHOOD_LABEL, integer_x=True)
    ax.plot(progress.step, progress.fitted_half, label="first half, used for fitting")
    ax.plot(progress.step, progress.other_half, "--", label="second half, held out")
    return _with_legend(ax)


def distinct_ngrams(counter: NgramCounter, *, ax: Axes | None = None) -> Axes:
    """Plot the number of n-grams at each order: all occurrences, distinct ones, and singletons.

    Args:
        counter: An `NgramCounter`.
        ax: The Matplotlib axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> [line.get_label() for line in nk.plots.distinct_ngrams(counter).lines]
        ['all occurrences', 'distinct', 'seen only once']
    """
    ax = _labelled_axes(ax, "Order", "N-grams", integer_x=True)
    table = study.distinct_ngrams(counter)
    ax.plot(table.order, table.occurrences, ":", color="grey", label="all occurrences")
    ax.plot(table.order, table.distinct, marker="o", label="distinct")
    ax.plot(table.order, table.seen_once, marker="s", label="seen only once")
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return _with_legend(ax)


def good_turing_fit(counter: NgramCounter, order: int = 1, *, ax: Axes | None = None) -> Axes:
    """Plot the counts of counts on log-log axes, with the line that Simple Good-Turing fits.

    Args:
        counter: An `NgramCounter`.
        order: The order of the n-grams.
        ax: The Matplotlib axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> nk.plots.good_turing_fit(counter, order=2).get_ylabel()
        '2-grams seen r times'
    """
    ax = _labelled_axes(ax, "Count r", f"{order}-grams seen r times")
    table = study.good_turing_fit(counter, order)
    ax.loglog(table["count"], table.ngrams, ".", color="silver", label="as counted")
    ax.loglog(table["count"], table.averaged, ".", label="averaged over neighbouring counts")
    ax.loglog(table["count"], table.fitted, label=f"fitted line, slope {table.slope[0]:.2f}")
    return _with_legend(ax)


def surprisal(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Plot a sentence, with a bar for each word's surprisal. Unknown words' bars are hatched.

    Args:
        table: Up to 200 rows of `model.surprisal`.
        ax: The Matplotlib axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> import ngramkit as nk
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
        >>> ax = nk.plots.surprisal(model.surprisal(["a b z"]))
        >>> [label.get_text() for label in ax.get_xticklabels()]
        ['a', 'b', 'z']
    """
    require(0 < len(table) <= 200, "plot 1 to 200 words, such as table[table.row == 0]")
    is_new = ax is None
    ax = _labelled_axes(ax, "", "Surprisal (bits)")
    if is_new:
        ax.figure.set_figwidth(max(6.4, 0.3 * len(table)))  # type: ignore[union-attr]
    positions, bits = np.arange(len(table)), table.bits.to_numpy()
    is_finite = np.isfinite(bits)
    bars = ax.bar(positions, np.where(is_finite, bits, 1.2 * bits[is_finite].max(initial=1)))
    ax.bar_label(bars, [f"{value:.1f}".replace("inf", "\u221e") for value in bits], size="small")
    for bar in compress(bars, table.oov):
        bar.set(facecolor="silver", hatch="//", label="out of vocabulary")
        ax.legend(handles=[bar], frameon=False, fontsize="small")
    ax.set_xticks(positions)
    words = [literal_text(str(word)) for word in table.word]
    labels = ax.set_xticklabels([word["text"] for word in words])
    is_crowded = sum(len(word["text"]) for word in words) > 40
    for label, word in zip(labels, words, strict=True):
        label.set(**word)
        if is_crowded:
            label.set(rotation=45, ha="right", rotation_mode="anchor")
    ax.grid(False, axis="x")
    ax.margins(y=0.12)
    return ax


def perplexity_histogram(
    perplexities: Sequence[float] | Floats | Mapping[float, int],
    *,
    threshold: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot how documents' perplexities are spread, to help in choosing a threshold for `filter`.

    Args:
        perplexities: One per document, as `perplexities` gives them; or how many documents have
            each, as in the `perplexities` of what `filter_documents` returns. Infinite ones are
            not drawn.
        threshold: A perplexity to mark, with the share of documents that it would keep. By
            default, the quartiles are marked.
        ax: The Matplotlib axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> import ngramkit as nk
        >>> nk.plots.perplexity_histogram([40, 55, 90, 700], threshold=100).lines[0].get_label()
        '100 keeps 75%'
    """
    if isinstance(perplexities, Mapping):
        values, counts = np.array(list(perplexities)), np.array(list(perplexities.values()))
    else:
        values, counts = np.unique(np.asarray(perplexities, np.float64), return_counts=True)
    drawn = np.isfinite(values) & (values > 0)
    require(drawn.any(), "there is no finite perplexity to plot")
    ax = _labelled_axes(ax, "Perplexity", "Documents")
    bin_count = int(np.clip(np.sqrt(counts.sum()), 10, 60))
    edges = np.geomspace(values[drawn].min() / 1.05, values[drawn].max() * 1.05, bin_count + 1)
    ax.hist(values[drawn], edges.tolist(), weights=counts[drawn], color="silver")
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    marks = [threshold]
    if threshold is None:
        ascending = np.argsort(values)
        shares = counts[ascending].cumsum() / counts.sum()
        marks = sorted(set(values[ascending][shares.searchsorted([0.25, 0.5, 0.75])]) - {np.inf})
    for mark, colour in zip(marks, ("C0", "C1", "C2"), strict=False):
        kept = counts[values <= mark].sum() / counts.sum()
        ax.axvline(mark or 0, color=colour, label=f"{mark:,.4g} keeps {kept:.0%}")
    return _with_legend(ax)


def _labelled_axes(ax: Axes | None, x_label: str, y_label: str, integer_x: bool = False) -> Axes:
    if ax is None:
        _, ax = pyplot.subplots(layout="constrained")
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    if integer_x:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    return ax


def _with_legend(ax: Axes) -> Axes:
    """Add a legend with literal labels. Matplotlib's own would typeset `$x$` and hide `_x`."""
    # Matplotlib names the lines that have no label "_child0", "_child1" and so on.
    lines = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
    legend = ax.legend(lines, ["label"] * len(lines), frameon=False, fontsize="small")
    for text, line in zip(legend.get_texts(), lines, strict=True):
        text.set(**literal_text(str(line.get_label())))
    return ax
