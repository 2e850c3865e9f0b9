#!/usr/bin/env bash
# Install Isaac Lab 3.0.0 (Newton physics, no Isaac Sim), four RL libraries, this package and pytest into a venv.
# Usage: install.sh VENV      PYTHON names the interpreter for a new venv (default: python3).
set -euo pipefail
source "$(dirname -- "$0")/../venv.sh"

# Every pip call names torch, so that no dependency swaps it for a newer CUDA build.
torch="torch==2.13.0"

# The old `gym` is there only because Isaac Lab's rl_games wrapper imports it.
"$python" -m pip install "$torch" \
    "newton[sim]==1.6.1" warp-lang==1.17.0 usd-exchange==3.0.1 newton-usd-schemas \
    rsl-rl-lib==5.5.1 rl-games==1.6.5 skrl==2.1.1 stable-baselines3==2.9.2 gym==0.26.2 \
    pydantic gymnasium prettytable psutil trimesh lazy_loader hydra-core h5py rich scipy requests "moviepy<2" \
    --editable "$project" pytest pytest-timeout

# The wheel asks for Python 3.12, torch 2.11 and many packages that this setup does not use.
"$python" -m pip install --no-deps --ignore-requires-python "$torch" isaaclab==3.0.0

# Sensor capture uses only torchvision's pure-Python `make_grid`. Later releases fail to import beside a CPU torch.
"$python" -m pip install --no-deps "$torch" torchvision==0.15.2

echo "Isaac Lab is installed. Next: source $venv/bin/activate && source $(dirname -- "$0")/env.sh"
