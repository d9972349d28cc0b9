"""Clarifying questions, and who answers them."""
