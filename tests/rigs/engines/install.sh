#!/usr/bin/env bash
# Install the further simulators, rsl_rl, this package and pytest into a venv.
# Usage: install.sh VENV      PYTHON names the interpreter for a new venv (default: python3).
set -euo pipefail
source "$(dirname -- "$0")/../venv.sh"

# torch is named so that no dependency swaps it for a newer CUDA build.
"$python" -m pip install torch==2.13.0 gymnax==1.1.0 brax==0.14.2 playground==0.2.0 envpool==1.2.5 mani_skill==3.0.1 \
    mpe2==1.2.0 genesis-world==1.4.5 "gymnasium[mujoco]" pytest pytest-timeout \
    --editable "${project}[gymnax,brax,playground,envpool,mani-skill,rsl-rl]"

# ManiSkill needs a Vulkan device. Without a GPU that is Mesa's lavapipe, and Debian 12's is too old for SAPIEN.
if [ ! -d "$venv/vulkan" ] && ! "$python" -c "import sapien; sapien.render.get_device_summary()" 2>/dev/null; then
    command -v micromamba >/dev/null || { echo "ManiSkill needs a Vulkan device, or micromamba to install one." >&2; exit 1; }
    micromamba create --quiet --yes --prefix "$(cd -- "$venv" && pwd)/vulkan" --channel conda-forge mesa-lavapipe
fi

echo "The engines are installed. Next: make test-engines"
