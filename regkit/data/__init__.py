"""From files, frames and generators to a table; from its columns to a matrix; splits."""
