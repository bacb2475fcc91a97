# What a run starts from. A data set, a solver, a study and the command line follow, in that order.
# `regkit --help` lists every setting; those not named here have the schema's default.
defaults:
  - _self_
  - dataset: sine
  - solver: auto
  - experiment: null

degree: 1
lam: null
lr: auto
batch_size: 32
