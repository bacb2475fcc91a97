"""The command line. Only `compose` and `overrides` import Hydra, and only when they need it."""
