#!/bin/bash
# On a machine with no nvcc, puts one where the built command looks last. Run it after setup.sh.
source "$(dirname "$0")/environment.sh"

PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin:/usr/local/cuda/bin:build/cuda/bin command -v nvcc >/dev/null && exit
# A folder of its own keeps it apart from the CUDA libraries that torch pins.
"${PIP_INSTALL[@]}" --upgrade --target .venv/nvcc -r requirements/nvcc.txt
ln -sfnr .venv/nvcc/nvidia/cu13 build/cuda
