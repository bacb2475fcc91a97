"""What a sweep leaves behind: its folder, its report and its MLflow runs."""
