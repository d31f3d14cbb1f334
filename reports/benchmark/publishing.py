"""Measurements to the tables and the chart that the docs show."""

import re
from pathlib import Path

from matplotlib.figure import Figure

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "speed.md"


def three_digits(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def table_line(row):
    ratio = row.theirs / row.ours
    verdict = f"{row.target:.3g}x" + ", **missed**" * (ratio < row.target) if row.target else ""
    cells = row.work, row.peer, three_digits(row.ours), three_digits(row.theirs), row.unit
    return f"| {' | '.join(cells)} | **{three_digits(ratio)}x** | {verdict} |"


def publish_rows(rows):
    """Put each row in the place of the one for the same work and peer, or else after the last."""
    table = table_pattern("| Work").search(PAGE.read_text())[0].splitlines()
    lines = {tuple(line.split(" | ")[:2]): line for line in [*table, *map(table_line, rows)]}
    publish_table(list(lines.values()))
    cells = [line.strip("| ").split(" | ") for line in list(lines.values())[2:]]
    chart({f"{c[0]}  /  {c[1]}": float(c[5].strip("*x")) for c in cells if is_a_tool(c[1])})


def is_a_tool(peer):
    return bool(re.search("(?i)kenlm|lmplz|build_binary|query|BaseScore|nltk|OpenGrm|gensim", peer))


def publish_widths(widths):
    sizes = " | ".join(f"{tokens / 1e6:.1f}M tokens" for tokens in widths.pop("Tokens"))
    lines = [f"| Seconds | {sizes} | Growth over the last step |", "|---|--:|--:|--:|--:|"]
    for name, times in widths.items():
        figures = " | ".join(map(three_digits, times))
        lines.append(f"| {name} | {figures} | {times[2] / times[1]:.1f}x |")
    publish_table(lines)


def publish_growth(results):
    lines = ["| Job | Unit | At this size | At ten times | Growth |", "|---|---|--:|--:|--:|"]
    for name, (unit, small, large) in results.items():
        figures = f"{three_digits(small)} | {three_digits(large)} | {large / small:.1f}x"
        lines.append(f"| {name} | {unit} | {figures} |")
    publish_table(lines)


def publish_serial(results):
    lines = ["| Command | Start-up | Work | Of that, serial | Share |", "|---|--:|--:|--:|--:|"]
    for name, times in results.items():
        figures = " | ".join(f"{three_digits(seconds)} s" for seconds in times)
        lines.append(f"| {name} | {figures} | {times[2] / times[1]:.0%} |")
    publish_table(lines)


def publish_table(lines):
    """Replace the table whose first heading is the same."""
    pattern = table_pattern(lines[0].split(" | ")[0])
    PAGE.write_text(pattern.sub(lambda _: "\n".join(lines) + "\n", PAGE.read_text()))


def table_pattern(heading):
    return re.compile(rf"^{re.escape(heading)} .*\n(\|.*\n)*", re.MULTILINE)


def chart(ratio_by_label):
    figure = Figure((10, 0.27 * len(ratio_by_label) + 0.8), layout="constrained")
    ax, ratios = figure.subplots(), list(ratio_by_label.values())
    labels = [label.replace("`", "") for label in ratio_by_label]
    colours = ["#1f77b4" if ratio >= 1 else "#d62728" for ratio in ratios]
    bars = ax.barh(labels, [ratio - 1 for ratio in ratios], left=1, color=colours)
    ax.bar_label(bars, [f"{three_digits(ratio)}x" for ratio in ratios], padding=3)
    ax.set(xscale="log", xlabel="Times faster or smaller than the peer")
    ax.set_xlim(min(ratios) / 8, max(ratios) * 4)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "reports" / "speed.png", dpi=130)
