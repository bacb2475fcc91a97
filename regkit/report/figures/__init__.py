"""A result as matplotlib figures. matplotlib loads only once one is drawn."""
