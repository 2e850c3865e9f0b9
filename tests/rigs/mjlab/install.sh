#!/usr/bin/env bash
# Install mjlab, this package and pytest into a venv.
# Usage: install.sh VENV      PYTHON names the interpreter for a new venv (default: python3).
set -euo pipefail
source "$(dirname -- "$0")/../venv.sh"

# torch is named so that no dependency swaps it for a newer CUDA build.
"$python" -m pip install torch==2.13.0 mjlab==1.6.1 --editable "${project}[video]" pytest pytest-timeout

echo "mjlab is installed. Next: $venv/bin/pytest -m mjlab"
