"""The command line, and the only user of Hydra."""
