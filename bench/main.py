"""Run the benchmarks: all of them, or those named, as in `main.py amd report`."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

from harness import Report


def main() -> None:
    found = sorted(path.stem for path in Path(__file__).parent.glob("bench_*.py"))
    missed: list[str] = []
    for name in [f"bench_{topic}" for topic in sys.argv[1:]] or found:
        module = importlib.import_module(name)
        print(f"\n{module.__doc__}")
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as empty:
            os.environ["GPUGAUGE_ROOT"] = empty
            module.run(Report(Path(scratch), missed))
    print(f"\nTargets missed: {'; '.join(missed) or 'none'}")


if __name__ == "__main__":
    main()
