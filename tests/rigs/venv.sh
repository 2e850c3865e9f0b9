# Each rig's install.sh sources this. It makes the venv that $1 names, and sets venv, python and project.
if [ "$#" -ne 1 ] || [ -z "$1" ] || [ "${1#-}" != "$1" ]; then
    echo "usage: $0 VENV" >&2
    exit 2
fi
venv=$1
python="$venv/bin/python"
project="$(CDPATH= cd -- "$(dirname -- "$0")/../../.." && pwd)"

[ -x "$python" ] || "${PYTHON:-python3}" -m venv "$venv"
"$python" -m pip --version >/dev/null 2>&1 || "$python" -m ensurepip
