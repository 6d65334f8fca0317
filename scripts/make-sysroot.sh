#!/usr/bin/env bash
# Usage: make-sysroot.sh DIRECTORY
# Unpacks the arm64 builds of the libraries, and all that they depend on, into DIRECTORY. Installing them
# would need root, and would upgrade the host's libc to match; so apt runs here with a state of its own.
set -euo pipefail

sysroot=$(realpath -m "$1")
mapfile -t packages < <(cut -d ' ' -f 2 "$(dirname "$0")/libraries.txt")

mkdir -p "$(dirname "$sysroot")"
work=$(mktemp -d "$sysroot.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{lists/partial,cache/archives/partial,root/usr/lib}
touch "$work/status"

cat >"$work/apt.conf" <<EOF
#clear APT::Architectures;
#clear APT::Update;
APT::Architecture "arm64";
APT::Architectures { "arm64"; };
APT::Sandbox::User "$(id -un)";
Debug::NoLocking "true";
Dir::Cache "$work/cache";
Dir::State "$work";
Dir::State::status "$work/status";
EOF
if [[ -n ${ARM64_APT_SOURCES-} ]]; then
    cat >>"$work/apt.conf" <<EOF
Dir::Etc::SourceList "$(realpath "$ARM64_APT_SOURCES")";
Dir::Etc::SourceParts "/dev/null";
EOF
fi

echo "Downloading for arm64, into $1: ${packages[*]}"
apt=(apt-get -qq --config-file "$work/apt.conf")
if ! "${apt[@]}" update ||
    ! "${apt[@]}" install --download-only --no-install-recommends libc6-dev "${packages[@]}"; then
    echo "If apt's sources lack arm64, set ARM64_APT_SOURCES to a .list or .sources file that has it." >&2
    exit 1
fi

ln -s usr/lib "$work/root/lib"
for archive in "$work"/cache/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$archive" | tar -x --keep-directory-symlink -C "$work/root"
done

# An absolute link would lead out of the sysroot, to the host's files.
find "$work/root/usr/lib" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$work/root$(readlink "$link")" "$link"
done

rm -rf "$sysroot"
mv "$work/root" "$sysroot"
touch "$sysroot"
