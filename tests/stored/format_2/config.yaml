format: 2
id: 607414adfbbe4bea9449bafd9fe4d49b
created: '2027-01-04T17:00:29+00:00'
command: regkit degree=1,3 solver=normal,gd epochs=3 dataset.n=20 plots=false tracking_uri=none
  output_dir=sweep
name: sine
tracking_uri: none
plots: false
plugins: []
grids:
- settings:
    experiment: null
    description: null
    figures: []
    dataset: sine
    dataset.path: null
    dataset.generator: sine
    dataset.n: 20
    dataset.noise: 0.25
    dataset.dimensions: null
    dataset.informative: null
    dataset.decimal: null
    dataset.header: null
    dataset.sheet: null
    dataset.encoding: null
    dataset.na_values: null
    dataset.day_first: null
    target:
    - y
    features: null
    categorical: null
    unpenalized: null
    derived: null
    dates: skip
    lags: null
    horizon: 1
    time_column: null
    max_terms: null
    missing: drop
    sample_weight: null
    weight_kind: relative
    groups: null
    split_column: null
    test_size: 0.2
    cv: 5
    split: auto
    nested: null
    select: min
    refit: false
    checks: true
    errors: robust
    n_trials: null
    seed: 0
    basis: polynomial
    knots: auto
    pairs: auto
    target_transform: none
    penalty: null
    lam: null
    l1_ratio: 0.5
    scaling: standard
    center: auto
    fit_intercept: true
    penalize_intercept: false
    lr: auto
    batch_size: 32
    epochs: 3
    tol: auto
    stop: gradient
    schedule: auto
    decay: auto
    init: zeros
    reduction: mean
    shuffle: true
    neighbors: 5
    metric: euclidean
    weighting: uniform
    bandwidth: 0.5
  swept:
    solver:
    - normal
    - gd
    degree:
    - 1
    - 3
data:
- name: sine
  sha256: 35c3452871cea158a56b5f0b7aebb1c09a9e4db551eaaa2c513d477ae8c3edd3
versions:
  regkit: 0.2.0
  python: 3.11.7
  numpy: 2.4.6
  scipy: 1.17.1
  pandas: 3.1.2
  numba: 0.68.1
  joblib: 1.6.0
  hydra-core: 1.3.8
  mlflow: 3.19.0
git: null
folder: /project/sweep
