#!/bin/sh
# Installs the package into clean virtual environments outside the checkout, and uses it there:
#   wheel  a wheel that is built from the source archive, which shows that the archive is whole
#   git    the checkout's latest commit, from its URL, without the emulator or the vector kernels
# Usage: check_install.sh [wheel] [git]. Each builds the library, without nvcc unless CMAKE_ARGS is set.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1
export CMAKE_ARGS="${CMAKE_ARGS:--DWARPFOLD_CUDA=OFF}"
[ $# -gt 0 ] || set -- wheel git

for way in "$@"; do
    echo "[ RUN      ] install_$way"
    python3 -m venv "$way"
    case $way in
    wheel)
        wheel/bin/pip install build
        wheel/bin/python -m build --outdir dist "$root" >build.log 2>&1 || { cat build.log; exit 1; }
        wheel/bin/pip install dist/warpfold-*-cp311-abi3-*.whl
        ;;
    git)
        CMAKE_ARGS="$CMAKE_ARGS -DWARPFOLD_EMULATOR=OFF -DWARPFOLD_CPU_VECTORS=OFF" \
            git/bin/pip install "git+file://$root"
        ;;
    *)
        echo "check_install.sh: '$way' is neither wheel nor git" >&2
        exit 2
        ;;
    esac
    "$way/bin/python" - "$way" <<'PYTHON'
import importlib.metadata
import sys

import warpfold

assert warpfold.__version__ == importlib.metadata.version("warpfold")
files = {str(each) for each in importlib.metadata.files("warpfold")}
assert {"warpfold/py.typed", "warpfold/_native.pyi", "warpfold/_native.abi3.so"} <= files, files
assert "warpfold/include/warpfold_device.cuh" in files, files
assert all(name.startswith(("warpfold/", "warpfold-")) for name in files), files
devices = ["cpu", "emu"] if sys.argv[1] == "wheel" else ["cpu"]
for device in devices:
    assert warpfold.sum([1e100, 1.0, -1e100], device=device) == 1
PYTHON
    echo "[       OK ] install_$way"
done
