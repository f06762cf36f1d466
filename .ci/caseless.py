"""Shows a directory as APFS would: a name keeps its spelling, and is found in any case and either normal form.

python3 .ci/caseless.py DIRECTORY MOUNT_POINT
"""

import os
import sys
import time
import unicodedata

from fuse import FUSE, Operations  # type: ignore[import-untyped]

# What utimensat(2) takes in place of a time.
UTIME_NOW = (1 << 30) - 1
UTIME_OMIT = (1 << 30) - 2


def fold(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


class Caseless(Operations):  # type: ignore[misc]
    use_ns = True
    # Without this, libfuse drops a request that sets only one of the two times.
    flag_utime_omit_ok = True

    def __init__(self, top: str) -> None:
        self.top = top

    def real(self, path: str) -> str:
        """Where a path is in the directory below, or would be made."""
        exact = self.top + path
        if os.path.lexists(exact):
            return exact
        parent, name = os.path.split(path)
        directory = self.real(parent)
        wanted = fold(name)
        return os.path.join(directory, next((entry for entry in os.listdir(directory) if fold(entry) == wanted), name))

    def getattr(self, path: str, fh: int | None = None) -> dict[str, int]:
        stat = os.fstat(fh) if fh else os.lstat(self.real(path))
        fields = ("st_ino", "st_mode", "st_nlink", "st_uid", "st_gid", "st_size", "st_blocks")
        times = {f"st_{kind}time": getattr(stat, f"st_{kind}time_ns") for kind in "amc"}
        return {field: getattr(stat, field) for field in fields} | times

    def statfs(self, path: str) -> dict[str, int]:
        stat = os.statvfs(self.top)
        return {field: getattr(stat, field) for field in dir(stat) if field.startswith("f_")}

    def readdir(self, path: str, fh: int) -> list[tuple[str, dict[str, int], int]]:
        entries = os.scandir(self.real(path))
        return [(entry.name, {"st_ino": entry.inode(), "st_mode": 0}, 0) for entry in entries]

    def rename(self, old: str, new: str) -> None:
        source = self.real(old)
        target = self.real(new)
        os.rename(source, target)
        os.rename(target, os.path.join(os.path.dirname(target), os.path.basename(new)))

    def readlink(self, path: str) -> str:
        return os.readlink(self.real(path))

    def symlink(self, path: str, target: str) -> None:
        os.symlink(target, self.real(path))

    def link(self, path: str, original: str) -> None:
        os.link(self.real(original), self.real(path), follow_symlinks=False)

    def mknod(self, path: str, mode: int, device: int) -> None:
        os.mknod(self.real(path), mode, device)

    def mkdir(self, path: str, mode: int) -> None:
        os.mkdir(self.real(path), mode)

    def rmdir(self, path: str) -> None:
        os.rmdir(self.real(path))

    def unlink(self, path: str) -> None:
        os.unlink(self.real(path))

    def chmod(self, path: str, mode: int) -> None:
        os.chmod(self.real(path), mode)

    def chown(self, path: str, user: int, group: int) -> None:
        os.lchown(self.real(path), user, group)

    def utimens(self, path: str, times: tuple[int, int]) -> None:
        stat = os.lstat(self.real(path))
        accessed = {UTIME_NOW: time.time_ns(), UTIME_OMIT: stat.st_atime_ns}.get(times[0], times[0])
        modified = {UTIME_NOW: time.time_ns(), UTIME_OMIT: stat.st_mtime_ns}.get(times[1], times[1])
        os.utime(self.real(path), ns=(accessed, modified), follow_symlinks=False)

    def truncate(self, path: str, length: int, fh: int | None = None) -> None:
        os.truncate(fh or self.real(path), length)

    def create(self, path: str, mode: int) -> int:
        return os.open(self.real(path), os.O_RDWR | os.O_CREAT, mode)

    def open(self, path: str, flags: int) -> int:
        return os.open(self.real(path), flags & (os.O_ACCMODE | os.O_TRUNC))

    def read(self, path: str, size: int, offset: int, fh: int) -> bytes:
        return os.pread(fh, size, offset)

    def write(self, path: str, data: bytes, offset: int, fh: int) -> int:
        return os.pwrite(fh, data, offset)

    def release(self, path: str, fh: int) -> None:
        os.close(fh)


if __name__ == "__main__":
    os.umask(0)
    # The kernel must not remember attributes: two spellings are two files to it.
    options = {"use_ino": True, "hard_remove": True, "attr_timeout": 0, "big_writes": True, "allow_other": True}
    FUSE(Caseless(sys.argv[1]), sys.argv[2], nothreads=True, default_permissions=True, **options)
