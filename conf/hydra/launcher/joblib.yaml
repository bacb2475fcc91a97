# regkit runs its trials on joblib itself, so choosing this launcher needs no plugin of Hydra's.
# hydra.launcher.n_jobs stands for n_jobs.
