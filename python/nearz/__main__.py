"""Runs the command line as `python -m nearz`."""

from nearz.cli import run

if __name__ == "__main__":
    run()
