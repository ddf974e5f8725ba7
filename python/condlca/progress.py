"""Watching long work: a bar on standard error in a terminal or a notebook, and stopping it."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from condlca.native import core, thread_count

QUIET_SECONDS = 1.0
_bar_is_open = ContextVar("bar_is_open", default=False)
_stop_signal = ContextVar[threading.Event | None]("stop_signal", default=None)


def stoppable() -> tuple[Callable[[], None], Callable[[], None]]:
    """Ctrl-C reaches only the main thread. The first function passes it on to each thread that has
    called the second; those threads show no bar of their own."""
    signal = threading.Event()

    def enlist() -> None:
        _stop_signal.set(signal)
        _bar_is_open.set(True)

    return signal.set, enlist


def _check_stop(_done: int = 0) -> None:
    signal = _stop_signal.get()
    if signal is not None and signal.is_set():
        raise KeyboardInterrupt


class Bar:
    """Appears only once the work has taken a while. The total may grow as batches are added."""

    def __init__(self, label: str, threads: int, visible: bool) -> None:
        self._label, self.threads, self._visible = label, threads, visible
        self._started = time.monotonic()
        self._planned = 0
        self._display: Any = None

    def batch(self, steps: int) -> "core.Runner":
        """The runner for a call into the core that will report `steps` steps."""
        _check_stop()
        before = self._planned
        self._planned += steps
        return core.Runner(self.threads, lambda done: self.show(before + done, self._planned))

    def show(self, done: int, total: int) -> None:
        _check_stop()
        if not self._visible or time.monotonic() - self._started < QUIET_SECONDS:
            return
        if self._display is None:
            from tqdm import tqdm

            # Plain text, which a notebook shows without widgets.
            layout = "{desc} {percentage:3.0f}% |{bar:30}| {elapsed}"
            self._display = tqdm(desc=self._label, leave=False, bar_format=layout)
        self._display.n, self._display.total = min(done, total), total or None
        self._display.refresh()

    def close(self) -> None:
        if self._display is not None:
            self._display.close()


@contextmanager
def progress(label: str, threads: int | None = None) -> Iterator[Bar]:
    """Only the outermost of nested bars shows."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    bar = Bar(label, thread_count(threads), watched and not _bar_is_open.get())
    token = _bar_is_open.set(True)
    try:
        yield bar
    finally:
        _bar_is_open.reset(token)
        bar.close()


def runner(threads: int | None = None) -> "core.Runner":
    """The runner for a call that needs no bar."""
    _check_stop()
    return core.Runner(thread_count(threads), _check_stop)
