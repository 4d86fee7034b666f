"""Records pytest and unittest, if this process turns out to run one of them.

Every Python process of a gate imports this module, whatever its version, so the module does little, and uses only
syntax that Python 2 can parse.
"""

import os
import sys

DIRECTORY = os.path.dirname(os.path.abspath(__file__))

# The hook that is installed in each of these modules once it has been imported.
HOOKS = {"_pytest.config": "pawl_pytest", "unittest.runner": "pawl_unittest", "tox": "pawl_tox"}


def load(name):
    """Imports one of the hooks, which are not on sys.path."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    if name not in sys.modules:
        spec = PathFinder.find_spec(name, [DIRECTORY])
        sys.modules[name] = module = module_from_spec(spec)
        spec.loader.exec_module(module)
    return sys.modules[name]


class Loader(object):
    """Has the real loader import a module, and then installs the module's hook."""

    def __init__(self, loader):
        self.loader = loader

    def __getattr__(self, name):
        return getattr(self.loader, name)

    def exec_module(self, module):
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        try:
            load("pawl_events")
            load(HOOKS[module.__name__]).install(module)
        except Exception:
            pass  # A version that the hook does not fit runs unrecorded.


class Finder(object):
    def find_spec(self, name, path=None, target=None):
        if name not in HOOKS or self not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = Loader(spec.loader)
                return spec
        return None


def import_hidden_module():
    """Imports the module sitecustomize that this one hides, if there is one."""
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != DIRECTORY]
if sys.version_info >= (3, 6) and not os.environ.get("PAWL_IN_TEST"):
    sys.meta_path.insert(0, Finder())
import_hidden_module()
