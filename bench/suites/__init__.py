"""Every module here is a suite: it defines `run(settings, report)` and is found by its name."""
