#!/bin/sh
# On a machine with a GPU: runs a build's tests, where a missing GPU is a failure, or runs each
# family of kernels under compute-sanitizer.
# Usage: check-gpu.sh tests|memcheck|racecheck|synccheck|initcheck [BUILD [LOG_FOLDER]]
set -eu

check=${1:?usage: check-gpu.sh tests|memcheck|racecheck|synccheck|initcheck [BUILD [LOG_FOLDER]]}
build=${2:-build}
logs=${3:-$build/gpu-logs}
mkdir -p "$logs"
export WARPFOLD_REQUIRE_GPU=1 check logs build

if [ "$check" = tests ]; then
    ctest --test-dir "$build" -j "$(nproc)" -LE 'browser|window|install' --output-on-failure \
        --test-output-size-passed 10000000 --output-junit "$(realpath "$logs")/tests.xml" || true
    exec python3 "$(dirname "$0")/summarize.py" "$logs/tests.xml"
fi

# Sums; aggregates; groups, with one statistic and several; accumulators and their results; maps; the ladder; the smoke;
# the device header.
programs='gpu/test_gpu_sum gpu/test_gpu_aggregate gpu/test_gpu_groups gpu/test_gpu_redo api/test_reduce_async
api/test_reduce_statistics api/test_reduce_merging
map/test_map_reduce ladder/test_ladder desktop/test_desktop_smoke include/test_device_header'
# racecheck takes minutes over long lists, and loses track of launches from several threads.
[ "$check" = racecheck ] ||
    programs="$programs api/test_reduce_accumulators threads/test_threads_calls"

# Some tests provoke driver errors on purpose, so only the kernels' faults count.
# shellcheck disable=SC2016 # the inner shell expands these
echo "$programs" | WARPFOLD_TEST_DEVICE=cuda xargs -P "$(nproc)" -n 1 sh -c '
    if compute-sanitizer --tool "$check" --error-exitcode 1 --report-api-errors no \
        "$build/tests/$0" >"$logs/$check-${0##*/}.log" 2>&1
    then echo "$check: $0 is clean"; else echo "$check: $0 FAILED"; exit 1; fi'
