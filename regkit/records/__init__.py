"""Stored MLflow models name `regkit.records.tracking.pyfunc` as their loader."""
