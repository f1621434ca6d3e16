"""Prints each benchmark as Markdown rows. `python benchmarks/run.py [GROUP ...]` runs some.

A ratio is our speed over a peer's or a plain baseline's, in CPU time on one thread, within one
run. Each group has a process of its own, so that its peak memory is its own.
"""

import os
import subprocess
import sys
from pathlib import Path

GROUPS = [
    "envs",
    "interfaces",
    "learners",
    "rl",
    "evolution",
    "geometry",
    "contact",
    "harness",
    "retina_protocol",
]
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

for group in sys.argv[1:] or GROUPS:
    if group not in GROUPS:
        sys.exit(f"unknown group {group!r}; accepted: {', '.join(GROUPS)}")
    print(f"\n### {group}\n\n| What | Ours | Against | Ratio | Peak MB so far |", flush=True)
    print("|---|--:|---|--:|--:|", flush=True)
    script = Path(__file__).with_name(f"{group}.py")
    subprocess.run([sys.executable, script], env=os.environ | ONE_THREAD, check=True)
