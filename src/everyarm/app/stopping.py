"""Being told to stop unwinds the app as Ctrl+C does, so that its temporary copies of patients are removed."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

# Of a terminal that is closed. Windows has only the second, and other systems only the first.
HANG_UPS = [getattr(signal, name) for name in ("SIGHUP", "SIGBREAK") if hasattr(signal, name)]


def _unwind(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # a second must not cut the tidying short
    raise SystemExit(128 + number)


def _terminate(*_: object) -> None:
    """Uvicorn takes this signal while it runs, and raises it again when it has closed its connections."""
    signal.raise_signal(signal.SIGTERM)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """A hang-up that is ignored, as under nohup, stays so."""
    heeded = [number for number in HANG_UPS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, _terminate) for number in heeded}
    before[signal.SIGTERM] = signal.signal(signal.SIGTERM, _unwind)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
