"""Where the work runs: on this machine's cores, or on a Dask cluster. Both are a `concurrent.futures.Executor`."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager

from loky import cpu_count

from everyarm.core.errors import refusal
from everyarm.core.processes import processes

QUEUED_ON_A_CLUSTER = 1000


@contextmanager
def executor_for(scheduler: str | None, workers: int | None) -> Iterator[tuple[Executor, int]]:
    """The executor, and how many tasks to keep in its hands."""
    if scheduler is not None:
        try:
            from distributed import Client

            client = Client(scheduler, timeout=10, set_as_default=False)
        except ImportError as error:
            raise refusal("Dask is not installed", 'Install the extra: pip install ".[dask]".') from error
        except (OSError, ValueError) as error:
            raise refusal(
                f'no Dask scheduler answers at "{scheduler}"', "Check the address, and that it is running."
            ) from error
        with client:
            yield client.get_executor(pure=False), QUEUED_ON_A_CLUSTER
        return

    count = workers or cpu_count()
    try:
        with processes(count) as pool:
            yield pool, 3 * count
    except BrokenExecutor as error:
        raise refusal("a worker was lost", "Run the same command again to resume.") from error
