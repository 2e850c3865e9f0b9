#!/usr/bin/env bash
# Makes FOLDER a git repository with an Isaac Lab task, in two commits. The second one slows it down.
#
#   new_project.sh FOLDER [--history]
#
# With --history there are eight commits, and the slow one is the fourth.
set -euo pipefail

package=$(cd "$(dirname "$0")" && pwd)/myrobot
mkdir -p "${1:?usage: new_project.sh FOLDER}"
cd "$1"
if [[ -e .git || -e myrobot ]]; then
    echo "error: $1 already holds a project." >&2
    exit 2
fi

commit() {
    git add myrobot
    git -c user.name=demo -c user.email=demo@example.invalid -c commit.gpgsign=false \
        commit --quiet --no-verify --message "$1"
}

tune() {
    for weight in "$@"; do
        sed -i.old "/rewards.centred/s/weight=[-.0-9]*/weight=$weight/" myrobot/__init__.py
        rm myrobot/__init__.py.old
        commit "Set the weight of the centring term to $weight"
    done
}

git init --quiet --initial-branch=main
mkdir myrobot
grep -v neighbour "$package/__init__.py" >myrobot/__init__.py
sed '/def distance_to_neighbour/,$d' "$package/terms.py" >myrobot/terms.py
commit "Add the task"
[[ ${2:-} != --history ]] || tune -0.02 -0.01
cp "$package"/*.py myrobot
commit "Keep neighbouring carts together"
[[ ${2:-} != --history ]] || tune -0.02 -0.05 -0.04 -0.03
