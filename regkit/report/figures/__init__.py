"""An outcome as matplotlib figures. matplotlib loads only once one is drawn."""
