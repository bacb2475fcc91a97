"""regkit's own tags, and what MLflow takes as a key or a value."""

import math
import re

SWEEP_TAG, KEY_TAG, CONTENT_TAG = "regkit.sweep", "regkit.trial", "regkit.content"
PARENT = "all"  # its key; a child's is its trial's number
SELECTED = "selected_"  # before the winner's settings and scores, on the parent
# MLflow's limits, in characters. Keys and names stay below its 250, to leave room for a suffix.
LONGEST_KEY, LONGEST_RUN_NAME, LONGEST_PARAM, LONGEST_TAG = 200, 200, 6_000, 8_000

Metric = tuple[str, float, int]  # key, value, step


def distinct_keys(names: list[str], refused: str = r"[^\w -]") -> list[str]:
    """MLflow refuses most punctuation in a key, and a target's name can have any."""
    keys: list[str] = []
    taken = set(names)
    for number, name in enumerate(names):
        key = re.sub(refused, "_", name)[:LONGEST_KEY]
        keys.append(key if key == name or key not in taken else f"{key}_{number}")
        taken.add(keys[-1])
    return keys


def finite(metrics: list[Metric]) -> list[Metric]:
    return [(key, float(value), step) for key, value, step in metrics if math.isfinite(value)]


def truncate(text: str, most: int) -> str:
    ending = "… (config.yaml in the parent run has it all)"
    return text if len(text) <= most else text[: most - len(ending)] + ending
