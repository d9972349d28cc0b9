"""Models that transformers runs on this machine."""
