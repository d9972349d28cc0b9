"""Tables, pages and comparisons of runs. Nothing here loads a model."""
