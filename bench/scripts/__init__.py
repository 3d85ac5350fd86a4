"""What a skilled user would write in place of each command. Each script runs as its own process."""
