"""Times nearz beside its peers and prints one Markdown table per suite.

The run fails when answers disagree. A missed target is only marked, since timings are noisy.
"""

import argparse
import importlib
import pkgutil
import sys

from bench import machine, suites
from bench.report import Report
from bench.settings import ENGINES, Settings


def parse_arguments() -> argparse.Namespace:
    names = (module.name for module in pkgutil.iter_modules(suites.__path__))
    known = sorted(names, key=lambda name: name != "knn")  # the main job first
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(known)} (default: all)")
    add("--cases", nargs="+", metavar="TEXT", help="only cases whose name contains one of these")
    add("--peers", nargs="*", metavar="NAME", help="only these peers; no name runs nearz alone")
    add("--engines", nargs="*", choices=ENGINES, help="only these forced engines beside auto")
    add("--threads", type=int, default=machine.usable_cpus(), help="for every library alike")
    add("--scale", type=float, default=1.0, help="multiplies the size of generated data")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(known):
        parser.error(f"no suite named {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    if arguments.threads < 1 or not arguments.scale > 0:
        parser.error("--threads and --scale must be positive")
    arguments.suites = arguments.suites or known
    return arguments


def main() -> int:
    options = vars(parse_arguments())
    names = options.pop("suites")
    settings = Settings(**options)
    # Suites are imported only now, because BLAS and OpenMP read the environment as they load.
    machine.configure(settings.threads)
    modules = [importlib.import_module(f"{suites.__name__}.{name}") for name in names]

    report = Report()
    print(machine.describe(settings.threads))
    if settings.scale != 1:
        print(f"\nGenerated data is {settings.scale:g} times the size that each case names.")
    for module in modules:
        module.run(settings, report)
    print(f"\n{report.summary()}")
    return 1 if report.mismatches else 0


if __name__ == "__main__":
    sys.exit(main())
