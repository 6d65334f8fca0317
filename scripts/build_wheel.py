"""Builds a wheel that carries the libraries it needs, with their licences, and replaces any older one.

Run it from the repository's root, on Debian or Ubuntu, with wheel-requirements.txt installed and on the path.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path


def dpkg_query(*arguments: str) -> str:
    return subprocess.check_output(["dpkg-query", *arguments], text=True)


def add_licences(dist_info: Path) -> None:
    """Adds each bundled library's source package and copyright file, and the licences that those cite.

    auditwheel's own list of packages will not do: it omits those that dpkg knows under /lib.
    """
    licences = dist_info / "licenses" / "bundled"
    licences.mkdir(parents=True)
    for library in (dist_info.parent / "rushlight.libs").iterdir():
        name, suffix = re.fullmatch(r"(.+)-[0-9a-f]{8}(\.so.*)", library.name).groups()
        package = dpkg_query("--search", f"*/{name}{suffix}").split(": ")[0]
        source = dpkg_query("--show", "--showformat=${source:Package} ${source:Version}", package)
        notice = Path("/usr/share/doc", package.split(":")[0], "copyright").read_text()
        (licences / f"{name}.copyright").write_text(f"Built from the source package {source}.\n\n{notice}")
        for licence in re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice):
            shutil.copy(licence, licences)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `python -m build`.")
    parser.add_argument("destination", type=Path)
    arguments, build_options = parser.parse_known_args()

    with tempfile.TemporaryDirectory() as directory:
        work = Path(directory)
        # The source is unpacked under TMPDIR. Laid out like a clone, it finds the clone's objects in ccache.
        environment = os.environ | {"TMPDIR": directory, "CCACHE_BASEDIR": directory}
        build = [
            "pyproject-build",
            "--quiet",
            "--outdir",
            work / "built",
            "-Cbuild-dir=build",
            *build_options,
        ]
        subprocess.run(build, env=environment, check=True)
        subprocess.run(["auditwheel", "repair", "--wheel-dir", work, *work.glob("built/*.whl")], check=True)

        subprocess.run(["wheel", "unpack", "--dest", work / "unpacked", *work.glob("*.whl")], check=True)
        (dist_info,) = work.glob("unpacked/*/*.dist-info")
        add_licences(dist_info)
        arguments.destination.mkdir(parents=True, exist_ok=True)
        for older in arguments.destination.glob("rushlight-*.whl"):
            older.unlink()
        subprocess.run(["wheel", "pack", "--dest-dir", arguments.destination, dist_info.parent], check=True)


if __name__ == "__main__":
    main()
