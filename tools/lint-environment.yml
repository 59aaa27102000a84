# Linters and the fuzzing compiler. They add 1.1 GB, so building and testing do without them.
name: tollkeeper-lint
channels:
  - conda-forge
dependencies:
  - clangxx=22.1.0
  - clang-tools=22.1.0
  - clang-format=22.1.0
  - compiler-rt=22.1.0
  - libstdcxx-devel_linux-64=15.3.0
  - libgcc-devel_linux-64=15.3.0
  - sysroot_linux-64=2.34
  - python=3.11
  - ruff=0.16.9
  - mypy=2.3.0
