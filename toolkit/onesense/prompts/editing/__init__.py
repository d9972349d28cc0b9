"""Changing a few words of a prompt in place."""
