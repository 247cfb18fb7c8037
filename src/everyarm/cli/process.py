"""What the command may do because the process is its own, and a library may not."""

import atexit
import gc
import os
import sys
from importlib.util import LazyLoader, find_spec, module_from_spec

OBJECTS_BETWEEN_COLLECTIONS = 400_000  # more than a small report makes
NUMPY_TOOLS = "f2py", "testing"


def collect_seldom() -> None:
    """Importing and reading make many objects and no cycles, so scans only cost time: most of all, those at exit."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def let_idle_threads_sleep() -> None:
    """Before NumPy is loaded. OpenBLAS's would spin for 2²⁸ cycles after each job, on a core that has other work."""
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")


def defer_numpy_tools() -> None:
    """SciPy imports every name in NumPy. Its Fortran and testing tools would take longer to load than a fit takes."""
    import numpy

    for name in NUMPY_TOOLS:
        if name not in vars(numpy):
            spec = find_spec(f"numpy.{name}")
            assert spec and spec.loader
            spec.loader = LazyLoader(spec.loader)
            vars(numpy)[name] = sys.modules[spec.name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[spec.name])
