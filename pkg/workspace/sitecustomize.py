# Python runs this at its start, in a private copy that is not seen at the original's
# path. It makes what `pip install -e` has installed come from the copy, whichever
# environment that Python belongs to. ORIGINAL and COPY are set above.
import glob
import os
import sys


def in_copy(path):
    real = os.path.realpath(path) + os.sep
    if not os.path.isabs(path) or not real.startswith(ORIGINAL + os.sep):
        return path
    return os.path.normpath(COPY + real[len(ORIGINAL):])


def listed_in(site):
    # Python has passed over those that a sandbox hides.
    for name in sorted(glob.glob(os.path.join(site, "*.pth"))):
        with open(name, "rb") as lines:
            for line in lines:
                yield os.fsdecode(line.strip())


def point_path():
    own = os.path.dirname(os.path.abspath(__file__))
    folders = [in_copy(folder) for folder in sys.path if folder != own]
    for site in [folder for folder in sys.path if folder.endswith("-packages")]:
        for listed in listed_in(site):
            if in_copy(listed) != listed and in_copy(listed) not in folders:
                folders.append(in_copy(listed))
    sys.path[:] = folders


def point_finders():
    for name, finder in list(sys.modules.items()):
        if name.startswith("__editable__"):
            for package, folder in getattr(finder, "MAPPING", {}).items():
                finder.MAPPING[package] = in_copy(folder)
            for folders in getattr(finder, "NAMESPACES", {}).values():
                folders[:] = map(in_copy, folders)


def run_the_usual_one():
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = own


if sys.version_info[0] >= 3:
    point_path()
    point_finders()
    run_the_usual_one()
