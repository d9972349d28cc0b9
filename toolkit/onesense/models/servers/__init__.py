"""Models behind a server, and what every request to one needs."""
