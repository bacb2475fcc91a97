"""An outcome as matplotlib figures. Only `catalogue` and `view` import without matplotlib."""
