#!/usr/bin/env bash
# Usage: lint.sh BUILD_DIRECTORY   runs every linter, even after one fails
#        lint.sh --format          rewrites the files instead
set -euo pipefail

clang_format=${CLANG_FORMAT:-clang-format}

c_files=()
while read -r file; do
    [[ ! -f $file ]] || c_files+=("$file")
done < <(git ls-files --cached --others --exclude-standard '*.c' '*.h')
wait $! # for git's exit status

mapfile -t rust_files < <(git ls-files --cached --others --exclude-standard '*.rs')

if [[ $1 == --format ]]; then
    rustfmt --edition 2021 "${rust_files[@]}"
    "$clang_format" -i "${c_files[@]}"
    ruff check --quiet --select I --fix .
    exec ruff format .
fi

failed=()
run() {
    echo "== $1"
    "${@:2}" || failed+=("$1")
}

run clang-format "$clang_format" --dry-run --Werror "${c_files[@]}"
run rustfmt rustfmt --edition 2021 --check "${rust_files[@]}"
run ruff-check ruff check .
run ruff-format ruff format --check .
run mypy mypy
run clang-tidy python scripts/run_clang_tidy.py "$1" "${c_files[@]}"

if ((${#failed[@]})); then
    echo "Failed: ${failed[*]}" >&2
    exit 1
fi
