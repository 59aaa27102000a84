# Makes the virtual environments in which the Python packages are tried.
name: tollkeeper-venvs
channels:
  - conda-forge
dependencies:
  - python=3.11
  - uv
