# The programs that read what deploy/ holds.
name: deploy
channels:
  - conda-forge
dependencies:
  - docker-compose=5.5.1
  - kustomize=5.8.1
  - prometheus=2.34.0
