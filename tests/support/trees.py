"""Makes folders and zips from a dictionary of files."""

import stat
import zipfile


class Link(str):
    """As a file's content: a symbolic link to this path."""


class Script(str):
    """As a file's content: text with the executable bit."""


def make_folder(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            path.chmod(0o755 if isinstance(content, Script) else 0o644)
    return folder


def make_zip(path, files, method=zipfile.ZIP_DEFLATED):
    modes = {Link: stat.S_IFLNK | 0o777, Script: stat.S_IFREG | 0o755}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = modes.get(type(content), stat.S_IFREG | 0o644) << 16
            archive.writestr(info, content, method)
    return path
