#!/usr/bin/env bash
# On a machine with an NVIDIA card: installs what is needed, then runs the GPU tests and all benchmarks on it.
# Usage: scripts/check_gpu.sh [DEVICE]      (default: cuda:0)
set -euo pipefail
cd "$(dirname "$0")/.."

command -v nvidia-smi >/dev/null || { echo "This needs an NVIDIA driver, and nvidia-smi was not found." >&2; exit 2; }
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
make --keep-going test-gpu bench DEVICE="${1:-cuda:0}"
