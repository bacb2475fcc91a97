"""Cross-validation of every trial, and the choice among them. It knows no particular model.

grid (settings → cases) → problem (rows and splits) → plan (tasks) → executor (workers)
→ cv_results → selection
"""
