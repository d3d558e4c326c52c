"""Runs every speed benchmark, and then prints one table of their headlines.

python benchmarks/all.py DATA --peers PYTHON --label-studio PYTHON [--million] [--chart FILE.svg]

DATA holds the BEIR sets `cranfield`, `faquad` and `icecat-products`.
"""

import argparse
import html
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import HEADLINES, print_table

from rankloop_common.base_models import MULTILINGUAL_EMBEDDER, MULTILINGUAL_RERANKER

UNIT, LEFT, ROW = 24, 470, 24


def chart(headlines: list[list[str]]) -> str:
    """A bar for each headline that is a ratio to a peer."""
    bars = [
        (f"{work}, against {peer}", float(value[:-1]))
        for work, peer, value, *_ in headlines
        if value.endswith("x") and not peer.startswith("itself")
    ]
    width, height, parts = LEFT + 12 * UNIT + 60, ROW * len(bars) + 44, []
    for place, (label, ratio) in enumerate(bars):
        y, length = ROW * place + 10, round(UNIT * min(ratio, 12))
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{html.escape(label)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{length}" height="17" fill="#4f46e5"/>',
            f'<text x="{LEFT + length + 6}" y="{y + 13}">{ratio:g}x</text>',
        ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            'font-family="sans-serif" font-size="12">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *parts,
            f'<path d="M{LEFT + UNIT} 4V{height - 30}" stroke="#999" stroke-dasharray="3"/>',
            f'<text x="{LEFT}" y="{height - 14}">Times as fast. Bars stop at 12.</text>',
            "</svg>\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", required=True)
    parser.add_argument("--label-studio", required=True)
    parser.add_argument("--million", action="store_true", help="also the largest sizes")
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    data, peers = options.data, ["--peers", options.peers]
    large = ["--events", "1000000", "--datasets", "1000"] if options.million else []
    runs = [
        ["rerank.py", data / "cranfield", *peers],
        ["embed.py", data / "cranfield", *peers],
        ["rerank.py", data / "faquad", *peers, "--model", MULTILINGUAL_RERANKER, "--rounds", "2"],
        ["embed.py", data / "faquad", *peers, "--model", MULTILINGUAL_EMBEDDER, "--rounds", "2"],
        ["search.py", *peers],
        *[["search.py", "--objects", "1000", "100000", "1000000"]] * options.million,
        ["search_engine.py", "--objects", "1000", "100000", *["1000000"] * options.million],
        ["report.py", data, "--label-studio", options.label_studio],
        ["reporter.py"],
        ["review.py", data, *large],
        ["review_page.py", data],
        ["calls.py", data],
    ]
    with tempfile.NamedTemporaryFile() as noted:
        for script, *arguments in runs:
            command = [sys.executable, Path(__file__).with_name(script), *arguments]
            subprocess.run(command, env=os.environ | {HEADLINES: noted.name}, check=True)
        headlines = [json.loads(line) for line in noted]
    print_table("Headlines", ["Work", "Against", "Measured", "Target", "Quality"], headlines)
    if options.chart:
        options.chart.write_text(chart(headlines))


if __name__ == "__main__":
    main()
