"""MLflow: `runs` says what to record, and `direct` or `client` writes it."""
