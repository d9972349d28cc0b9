"""A language model's rewording of a prompt, and the checks on it."""
