"""The benchmark of nearz. Run `python -m bench --help` from the repository root."""
