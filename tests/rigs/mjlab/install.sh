#!/usr/bin/env bash
# Install mjlab, this package and pytest into a venv.
# Usage: install.sh VENV      PYTHON names the interpreter for a new venv (default: python3).
set -euo pipefail

if [ "$#" -ne 1 ] || [ -z "$1" ] || [ "${1#-}" != "$1" ]; then
    echo "usage: $0 VENV" >&2
    exit 2
fi
venv=$1
python="$venv/bin/python"
project="$(CDPATH= cd -- "$(dirname -- "$0")/../../.." && pwd)"

[ -x "$python" ] || "${PYTHON:-python3}" -m venv "$venv"
"$python" -m pip --version >/dev/null 2>&1 || "$python" -m ensurepip

# torch is named so that no dependency swaps it for a newer CUDA build.
"$python" -m pip install torch==2.13.0 mjlab==1.6.1 --editable "${project}[video]" pytest pytest-timeout

echo "mjlab is installed. Next: $venv/bin/pytest -m mjlab"
