"""One run against another, for `compare` and the gate."""
