# The Python of the peers: micromamba create -f environment.yml
name: foretune-peers
channels: [conda-forge]
dependencies:
  - python=3.12
  - optuna=4.8
  - botorch=0.13
  - pytorch=*=cpu*
  - scipy
  - scikit-learn # for tables.py
  - greenlet # lets Optuna's GP sampler batch its search
