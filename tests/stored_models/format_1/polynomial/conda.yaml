channels:
- conda-forge
dependencies:
- python=3.11.7
- pip
- pip:
  - regkit==0.1.0
  - mlflow==3.19.0
  - numpy==2.4.6
  - scipy==1.17.1
  - pandas==3.1.2
name: regkit
