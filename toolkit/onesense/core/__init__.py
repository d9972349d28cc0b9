"""What every layer uses: the nouns, the sense inventory, errors, files, tables and limits."""
