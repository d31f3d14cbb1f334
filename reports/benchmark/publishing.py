"""Measurements to the tables and the chart that the docs show."""

import re
from pathlib import Path

from matplotlib.figure import Figure

ROOT = Path(__file__).resolve().parents[2]


def three_digits(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def table_line(row):
    ratio = row.theirs / row.ours
    verdict = f"{row.target:.3g}x" + ", **missed**" * (ratio < row.target) if row.target else ""
    cells = row.work, row.peer, three_digits(row.ours), three_digits(row.theirs), row.unit
    return f"| {' | '.join(cells)} | **{three_digits(ratio)}x** | {verdict} |"


def publish(rows, widths):
    peers = [
        "| Work | Peer | Ours | Theirs | Unit | Ratio | Target |",
        "|---|---|--:|--:|---|--:|---|",
    ]
    sizes = " | ".join(f"{tokens / 1e6:.1f}M tokens" for tokens in widths.pop("Tokens"))
    width = [f"| Seconds | {sizes} | Growth over the last step |", "|---|--:|--:|--:|--:|"]
    for name, times in widths.items():
        width.append(
            f"| {name} | {' | '.join(map(three_digits, times))} | {times[2] / times[1]:.1f}x |"
        )

    page = ROOT / "docs" / "speed.md"
    text = page.read_text()
    for lines in [*peers, *map(table_line, rows)], width:
        heading = re.escape(lines[0].split(" | ")[0])
        text = re.sub(
            rf"^{heading} .*\n(\|.*\n)*", "\n".join(lines) + "\n", text, flags=re.MULTILINE
        )
    page.write_text(text)
    chart([row for row in rows if "million" not in row.peer and "Numba" not in row.peer])


def chart(rows):
    figure = Figure((9, 0.33 * len(rows) + 0.8), layout="constrained")
    ax, ratios = figure.subplots(), [row.theirs / row.ours for row in rows]
    labels = [f"{row.work}  /  {row.peer}".replace("`", "") for row in rows]
    colours = ["#1f77b4" if ratio >= 1 else "#d62728" for ratio in ratios]
    bars = ax.barh(labels, [ratio - 1 for ratio in ratios], left=1, color=colours)
    ax.bar_label(bars, [f"{three_digits(ratio)}x" for ratio in ratios], padding=3)
    ax.set(xscale="log", xlabel="Times faster or smaller than the peer")
    ax.set_xlim(min(ratios) / 8, max(ratios) * 4)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "reports" / "speed.png", dpi=130)
