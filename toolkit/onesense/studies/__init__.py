"""The papers' experiments: ready requests, their size, and scores for clarifying questions."""
