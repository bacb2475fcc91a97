"""What is computed once a trial is selected: its test score, its model, verdicts and exhibits."""
