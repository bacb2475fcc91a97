"""Every setting, declared once, with its check and its help."""
