"""How MLflow loads a model. Stored models import `regkit.records.tracking.pyfunc` by name."""
