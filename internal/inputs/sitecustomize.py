"""Tells msnsweep which files this Python opens, and then loads the sitecustomize that it stands in front of.

Each report is "r", "w" or "d" for a database, the mtime in nanoseconds, a space, the absolute path and a zero byte.
It imports only what Python has loaded already, and raises nothing into the user's program.
"""

import os
import sys

PACKAGE_FOLDERS = ("/site-packages/", "/dist-packages/")
SYSTEM_FOLDERS = ("/proc", "/sys", "/dev", "/run", "/etc", "/var/cache", "/var/lib", "/var/run", "/var/spool")
INSTALLED_FOLDERS = ("bin", "sbin", "etc", "include", "lib", "lib64", "share", "ssl")
# The events whose first argument is a file that is read.
LOADS = ("ctypes.dlopen", "subprocess.Popen")
WRITING = os.O_WRONLY | os.O_RDWR | os.O_TRUNC | os.O_EXCL
# A program that makes ever new scratch files must not fill the memory.
MOST_REMEMBERED = 200000


def ignored_folders(reports: str) -> "tuple[str, ...]":
    """Returns how the paths start that are not the user's own files."""
    prefixes = (sys.prefix, sys.base_prefix, "/", "/usr", "/usr/local")
    folders = [os.path.join(prefix, name) for prefix in prefixes for name in INSTALLED_FOLDERS]
    folders += [os.path.dirname(os.__file__), os.path.dirname(__file__), os.path.dirname(reports)]
    starts = [folder + "/" for folder in folders + list(SYSTEM_FOLDERS)]
    starts.append(os.environ.get("HOME", "") + "/.")  # libraries' caches and settings
    # A study may be in any of them.
    study = os.environ.get("MSNSWEEP_STUDY", "") + "/"
    return tuple(start for start in starts if not study.startswith(start))


def source_of(path: str) -> str:
    """Python reads a module's cached code in place of its source."""
    folder, name = os.path.split(path)
    if os.path.basename(folder) == "__pycache__" and name.endswith(".pyc"):
        return os.path.join(os.path.dirname(folder), name.split(".")[0] + ".py")
    return path


def make_private(path: str, keep_content: bool) -> None:
    """Puts a file of this process's own in the place of a link to a large one, before that is written to."""
    is_link_out = os.path.islink(path) and os.readlink(path).endswith("/" + os.path.basename(path))
    if not os.path.isfile(path) or not (is_link_out or os.stat(path).st_nlink > 1):
        return
    if os.path.realpath(os.path.dirname(path)) != os.path.dirname(path):
        return  # it lies in a folder that is the user's own
    with open(path, "rb") as source:
        mode = os.fstat(source.fileno()).st_mode
        os.unlink(path)
        with open(path, "xb") as copy:
            os.chmod(path, mode)
            if keep_content:
                copy.writelines(iter(lambda: source.read(1 << 20), b""))


class Reporter:
    def __init__(self, reports: str) -> None:
        self.reports = reports
        self.ignored = ignored_folders(reports)
        self.mirror = os.environ.get("MSNSWEEP_MIRROR", "")
        self.reported: set[tuple[str, bool]] = set()

    def opened(self, file: object, flags: int, read_kind: bytes = b"r") -> None:
        if not isinstance(file, (str, bytes, os.PathLike)):
            return
        path = os.path.abspath(os.fsdecode(file))
        writes = bool(flags & WRITING)
        if (path, writes) in self.reported or path.startswith(self.ignored):
            return
        if len(self.reported) > MOST_REMEMBERED:
            self.reported.clear()
        self.reported.add((path, writes))
        if any(folder in path for folder in PACKAGE_FOLDERS) or writes and "/__pycache__/" in path:
            return
        path = source_of(path)
        if writes:
            self.report(b"w", 0, path)
            if self.mirror and not flags & os.O_EXCL and path.startswith(self.mirror + "/"):
                make_private(path, keep_content=not flags & os.O_TRUNC)
        elif os.path.isfile(path):
            self.report(read_kind, os.stat(path).st_mtime_ns, path)

    def report(self, kind: bytes, modified: int, path: str) -> None:
        # Opened anew each time, since programs close descriptors that they do not know.
        descriptor = os.open(self.reports, os.O_WRONLY | os.O_APPEND)
        try:
            os.write(descriptor, b"%s%d %s\0" % (kind, modified, os.fsencode(path)))
        finally:
            os.close(descriptor)


def watch(reports: str) -> None:
    reporter = Reporter(reports)
    events = frozenset(("open", "import", "os.rename", "sqlite3.connect") + LOADS)

    def hear(event: str, arguments: "tuple[object, ...]") -> None:
        if event not in events:
            return
        try:
            if event == "open":
                reporter.opened(arguments[0], arguments[2] if isinstance(arguments[2], int) else 0)
            elif event == "import":  # it names the file of a compiled module
                reporter.opened(arguments[1], 0)
            elif event == "os.rename":
                reporter.opened(arguments[1], os.O_EXCL)
            elif event == "sqlite3.connect":
                reporter.opened(arguments[0], 0, b"d")
            else:
                reporter.opened(arguments[0], 0)
        except (OSError, ValueError, TypeError):
            pass

    sys.addaudithook(hear)


def load_next() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


if hasattr(sys, "addaudithook") and os.path.exists(os.environ.get("MSNSWEEP_OPENED", "")):
    watch(os.environ["MSNSWEEP_OPENED"])
load_next()
