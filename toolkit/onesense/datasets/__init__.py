"""Building folders that `datasets.load_dataset` opens, and reading them back."""
