"""Results as words, pages, spreadsheets and trackers' logs."""
