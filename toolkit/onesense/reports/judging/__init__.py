"""A judge against other judges and people."""
