"""From rows and a trial to a fitted model, and from that model to predictions."""
