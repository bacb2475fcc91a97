"""Files, data frames and generators as typed tables. Only text files are guessed about."""
