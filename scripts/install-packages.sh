#!/usr/bin/env bash
# Usage: install-packages.sh build|test|python|lint|aarch64|abi|package|rust|ccache
# Installs the system packages that a job needs and lacks. It probes for what each package provides, so
# that tools from elsewhere count, and a machine that has them all needs neither apt nor root.
set -euo pipefail

missing=()

# Usage: need PACKAGE PROBE...
need() {
    "${@:2}" >/dev/null 2>&1 || missing+=("$1")
}

has_libc_headers() {
    "$1" -E -include stdio.h -x c /dev/null
}

has_libfuzzer() {
    compgen -G "$(clang -print-runtime-dir)/libclang_rt.fuzzer*"
}

has_python_headers() {
    test -f "$("$1" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h"
}

case ${1-} in
build)
    need gcc command -v "${CC:-cc}"
    need libc6-dev has_libc_headers "${CC:-cc}"
    need cmake command -v cmake
    need ninja-build command -v ninja
    need pkg-config command -v pkg-config
    while read -r module package; do
        need "$package" pkg-config --exists "$module"
    done <"$(dirname "$0")/libraries.txt"
    ;;
test)
    # The stand-in for CUDA's driver compiles kernels as C++.
    need g++ "${CC:-cc}" -E -x c++ /dev/null
    # It compiles the generated code of emulated AVX-512, which takes gcc minutes.
    need clang command -v clang
    need libclang-rt-dev has_libfuzzer
    ;;
python)
    need python3-venv "${PYTHON:-python3}" -c 'import ensurepip'
    need python3-dev has_python_headers "${PYTHON:-python3}"
    ;;
lint)
    need git command -v git
    need clang-format command -v "${CLANG_FORMAT:-clang-format}"
    need clang-tidy command -v "${CLANG_TIDY:-clang-tidy}"
    ;;
aarch64)
    need gcc-aarch64-linux-gnu command -v aarch64-linux-gnu-gcc
    need libc6-dev-arm64-cross has_libc_headers aarch64-linux-gnu-gcc
    need qemu-user command -v qemu-aarch64
    ;;
abi)
    need abigail-tools command -v abidiff
    need gcc command -v gcc
    need python3 command -v "${PYTHON:-python3}"
    ;;
package)
    need git command -v git
    need groff-base command -v groff
    ;;
rust)
    need cargo cargo --version
    need rustfmt rustfmt --version
    ;;
ccache)
    need ccache command -v ccache
    ;;
*)
    echo "usage: $0 build|test|python|lint|aarch64|abi|package|rust|ccache" >&2
    exit 2
    ;;
esac

((${#missing[@]})) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
for tool in "${as_root[@]}" apt-get; do
    if ! command -v "$tool" >/dev/null; then
        echo "There is no $tool here. Install these Debian packages, or their equivalents: ${missing[*]}" >&2
        exit 1
    fi
done

echo "Installing with apt-get: ${missing[*]}"
"${as_root[@]}" apt-get -qq update
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}"
