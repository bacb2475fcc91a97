"""What regkit refuses before any work starts. docs/scale.md gives the reasons."""

TERMS = 50_000
TRIALS = 100_000
COEFFICIENTS = 50_000_000  # trials × terms × targets
FOLD_SCORES = 200_000_000  # trials × folds × targets
MEMORY_BYTES = 16 * 2**30
KERNEL_ROWS = 50_000
AUTO_TERMS = 400  # under max_terms=auto...
AUTO_OPERATIONS = 20_000_000_000  # ...and rows × terms²
