"""Taking .pt2 files apart, and zipping them again."""

import zipfile


def read_entries(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_entries(archive, entries):
    for name, data in entries.items():
        archive.writestr(name, data)


def zipped(path, entries, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression, compresslevel=1) as archive:
        write_entries(archive, entries)
    return path


def name_of(entries, ending):
    return next(name for name in entries if name.endswith(ending))
