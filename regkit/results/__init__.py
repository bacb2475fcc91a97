"""A sweep's result: frozen tables, summaries and models, which writers and renderers only read."""
