#!/usr/bin/env bash
# Usage: check-install.sh PYTHON
# Installs Rushlight as a user would, and checks that the examples, built on each installed package, print
# what the build tree's example does. Run it from the repository's root, after a build.
set -euo pipefail

python=$1
model=examples/recommender/model.pt2
work=$(mktemp -d)
# At the depth of build/, and with its flags, pip's build finds every object in ccache.
wheel_build=$(mktemp -d "$PWD/wheel.XXXXXX")
trap 'rm -rf "$work" "$wheel_build"' EXIT
echo '*' >"$wheel_build/.gitignore"

build/examples/run_model $model >"$work/expected"

check_example() {
    "$@" $model | diff "$work/expected" -
}

cmake --install build --prefix "$work/prefix" >/dev/null
"$work/prefix/bin/rushlight" inspect $model >/dev/null

echo "Checking pkg-config"
PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name rushlight.pc)")
export PKG_CONFIG_PATH
libdir=$(pkg-config --variable=libdir rushlight)
read -ra flags <<<"$(pkg-config --cflags --libs rushlight)"
"${CC:-cc}" examples/run_model.c "${flags[@]}" -Wl,-rpath,"$libdir" -o "$work/run_model"
check_example "$work/run_model"

echo "Checking the CMake package"
cmake --log-level=WARNING -S examples -B "$work/examples" -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build "$work/examples" --target run_model
check_example "$work/examples/run_model"

echo "Checking pip install"
"$python" -m venv "$work/venv"
"$work/venv/bin/pip" install --quiet --config-settings=build-dir="$wheel_build" \
    --config-settings=cmake.define.RUSHLIGHT_WERROR="${WERROR:-OFF}" . numpy
check_example "$work/venv/bin/python" -I examples/run_model.py
"$work/venv/bin/rushlight" inspect $model >/dev/null
