#!/usr/bin/env bash
# Makes FOLDER a git repository with robot.py on its main branch, and an edit, not committed, that slows it down.
#
#   new_project.sh FOLDER
set -euo pipefail

task=$(cd "$(dirname "$0")" && pwd)/robot.py
mkdir -p "${1:?usage: new_project.sh FOLDER}"
cd "$1"
if [[ -e .git || -e robot.py ]]; then
    echo "error: $1 already holds a project." >&2
    exit 2
fi

cp "$task" robot.py
git init --quiet --initial-branch=main
git add robot.py
git -c user.name=demo -c user.email=demo@example.invalid -c commit.gpgsign=false \
    commit --quiet --no-verify --message "Add the task"

sed 's/np.square(states).sum(axis=1)/np.array([state @ state for state in states])/' "$task" >robot.py
