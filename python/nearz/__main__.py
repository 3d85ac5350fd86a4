"""Runs the command line as `python -m nearz`."""

import sys

from nearz.cli import main

if __name__ == "__main__":
    sys.exit(main())
