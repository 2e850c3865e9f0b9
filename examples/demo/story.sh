#!/usr/bin/env bash
# Run in the repository of `new_project.sh FOLDER --history`: by how much did it get slower, in which commit, on which line?
set -euo pipefail

step() {
    printf '\n# %s\n$ isaaclab-bench %s\n' "$1" "${*:2}"
    isaaclab-bench "${@:2}"
}

# ab exits with 1 for the regression that it is here to find.
step "Did it get slower since v1.0?" ab --task robot:Balance --baseline_ref v1.0 --output_path results || test $? = 1
step "In which commit, and on which line?" bisect --task robot:Balance --good v1.0 --output_path results
step "All of it on one page" report results --output report.html
printf '\nOpen %s/report.html in a browser.\n' "$PWD"
