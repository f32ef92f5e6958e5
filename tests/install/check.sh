#!/bin/sh
# One check of the installed tree. Usage: check.sh CHECK BUILD_FOLDER VERSION
set -eux

check=$1 build=$2 version=$3
consumer=$(dirname "$0")/consumer
prefix=$PWD/moved
libraries=$prefix/$LIBDIR

needed_libraries() {
    readelf --dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'
}

# run_consumer PROGRAM COUNT: COUNT is 1 if it should load the shared library, else 0.
run_consumer() {
    test "$(needed_libraries "$1" | grep -c '^libwarpfold\.so\.')" = "$2"
    test "$(LD_LIBRARY_PATH=$libraries "$1")" = "$version 3 3"
}

place() {
    rm -rf first "$prefix"
    DESTDIR='' cmake --install "$build" --prefix "$PWD/first"
    mv first "$prefix"
    if grep -rlF "$build" "$libraries/cmake" "$libraries/pkgconfig"; then exit 1; fi
}

cmake_package() {
    cmake -S "$consumer" -B . -DCMAKE_PREFIX_PATH="$prefix"
    cmake --build .
    run_consumer ./with_shared 1
    run_consumer ./with_static 0
}

pkg_config() {
    export PKG_CONFIG_LIBDIR="$libraries/pkgconfig" PKG_CONFIG_PATH=
    test "$(pkg-config --modversion warpfold)" = "$version"
    # xargs undoes pkg-config's escaping of paths.
    pkg-config --cflags --libs warpfold | xargs "$CC" "$consumer/main.c" -o with_shared
    run_consumer ./with_shared 1
    pkg-config --static --cflags --libs warpfold | sed 's/-lwarpfold/-l:libwarpfold.a/' |
        xargs "$CC" "$consumer/main.c" -o with_static
    run_consumer ./with_static 0
}

header() {
    set -- -pedantic -Wall -Wextra -Werror -I"$prefix/include" "$consumer/main.c" \
        -L"$libraries" -lwarpfold
    "$CC" -std=c99 -Wstrict-prototypes "$@" -o as_c
    run_consumer ./as_c 1
    "$CXX" -std=c++11 -x c++ "$@" -o as_cpp
    run_consumer ./as_cpp 1
    # A host compiler can round cells. Word 3 of a cell of floats counts units of 2^-43.
    "$CXX" -std=c++11 -pedantic -Wall -Wextra -Wshadow -Wconversion -Werror -I"$prefix/include" \
        -x c++ - -o cells <<'SOURCE'
#include <warpfold_device.cuh>
int main() {
    const wf_cell<float> cell = {{0, 0, 0, 3ULL << 42}};
    return wf_cell_value<double>(&cell) != 1.5;
}
SOURCE
    ./cells
}

exports() {
    sed -n 's/^WF_API [^(]*\(\<wf_[a-z0-9_]*\)(.*/\1/p' "$prefix"/include/warpfold.h \
        "$prefix"/include/warpfold_ladder.h "$(dirname "$0")/../../src/api/private.h" |
        sort >declared
    nm --dynamic --defined-only "$libraries/libwarpfold.so" | awk '{print $3}' | sort >exported
    test -s declared
    diff declared exported
    # Hidden names still clash in a static link. C++ names are mangled, and may be in a namespace.
    nm --extern-only --defined-only "$libraries/libwarpfold.a" >archive
    if awk 'NF == 3 {print $3}' archive | grep -Ev '^(wf_|_Z.*wf_)'; then exit 1; fi
}

# Before glibc 2.34, threads and dlopen had libraries of their own.
dependencies() {
    needed_libraries "$libraries/libwarpfold.so" >needed
    grep '^libc\.so' needed
    if grep -Ev '^(lib(c|m|dl|pthread)\.so|ld-linux)' needed; then exit 1; fi
}

command_line() {
    printf '\001\002\003' >bytes
    test "$("$prefix/bin/warpfold" sum --dtype u8 bytes)" = 6
}

# The program finds its server in the moved tree, and doesn't itself load the HTTP library.
server() {
    if needed_libraries "$prefix/bin/warpfold" | grep microhttpd; then exit 1; fi
    mkfifo printed
    "$prefix/bin/warpfold" serve --port 0 >printed &
    read -r line <printed
    kill $!
    wait $!
    test "${line%:*}" = "Serving on http://127.0.0.1"
}

# The page has each command, option and example of --help, and groff finds no fault in it.
manual() {
    page=$prefix/share/man/man1/warpfold.1
    sed 's/\\f[BIR]//g; s/\\-/-/g; s/\\(aq/'"'"'/g' "$page" >plain
    "$prefix/bin/warpfold" --help >help
    sed -n 's/^  \(-., \)\{0,1\}\([-a-z][-a-z0-9]*\) .*/\2/p' help | sort -u >words
    test "$(wc -l <words)" -gt 40
    while read -r word; do grep -Eq -e "^(  |-., )?$word( |\$)" plain; done <words
    if grep '^  warpfold ' help | grep -vxFf plain; then exit 1; fi
    if command -v groff; then test -z "$(groff -man -ww -z "$page" 2>&1)"; fi
}

rm -rf "$check"
mkdir "$check"
[ "$check" = place ] || cd "$check"
"$check"
