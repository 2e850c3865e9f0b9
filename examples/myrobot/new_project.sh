#!/usr/bin/env bash
# Makes FOLDER a git repository with an Isaac Lab task, in two commits. The second one slows it down.
#
#   new_project.sh FOLDER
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

git init --quiet --initial-branch=main
mkdir myrobot
grep -v neighbour "$package/__init__.py" >myrobot/__init__.py
sed '/def distance_to_neighbour/,$d' "$package/terms.py" >myrobot/terms.py
commit "Add the task"
cp "$package"/*.py myrobot
commit "Keep neighbouring carts together"
