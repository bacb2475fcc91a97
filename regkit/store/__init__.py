"""What a sweep leaves behind: its folder, its checkpoint and its MLflow runs."""
