"""One adapter per library, each at its best settings."""
