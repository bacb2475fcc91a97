"""The module that MLflow imports to load a model. Its name is part of the stored format."""

from regkit.store.tracking.pyfunc import load_model as _load_pyfunc

__all__ = ["_load_pyfunc"]
