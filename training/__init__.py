"""The traffic generator, and the script that trains the default model on it."""
