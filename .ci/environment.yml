# What the integration tests and the linters run. A version is pinned where results depend on it.
channels: [conda-forge, nodefaults]
dependencies:
  - golangci-lint=2.12.2
  - ruff=0.16.9
  - mypy=1.20.0
  - python=3.12
  - optuna=4.8 # the journal format that export writes
  - lightgbm=4.7 # the lines that it prints
  - temporalio-cli=1.7
  - grpcio
  - protobuf
  - numpy
  - scikit-learn
  - pandas
  - pytest
  - nbclient # runs a real notebook
  - ipykernel
  - py-xgboost-cpu
  - tqdm
  - pip
  - setuptools>=70.1 # builds a wheel unaided
