#!/usr/bin/env bash
# Makes FOLDER a git repository with robot.py on its main branch, and an edit, not committed, that slows it down.
#
#   new_project.sh FOLDER [--history]
#
# With --history the edit is committed, as the fifth of eight commits, and the first is tagged v1.0.
set -euo pipefail

task=$(cd "$(dirname "$0")" && pwd)/robot.py
mkdir -p "${1:?usage: new_project.sh FOLDER}"
cd "$1"
if [[ -e .git || -e robot.py ]]; then
    echo "error: $1 already holds a project." >&2
    exit 2
fi

commit() {
    git add robot.py
    git -c user.name=demo -c user.email=demo@example.invalid -c commit.gpgsign=false \
        commit --quiet --no-verify --allow-empty --message "$1"
}

cp "$task" robot.py
git init --quiet --initial-branch=main
commit "Add the task"
if [[ ${2:-} == --history ]]; then
    git -c tag.gpgsign=false tag v1.0
    for number in 1 2 3; do commit "Harmless change $number"; done
fi
sed 's/np.square(states).sum(axis=1)/np.array([state @ state for state in states])/' "$task" >robot.py
if [[ ${2:-} == --history ]]; then
    commit "Rewrite the reward"
    for number in 4 5 6; do commit "Harmless change $number"; done
fi
