"""A result in words, figures and one HTML page."""
