"""Run tasks in parallel, with a progress bar if asked."""

import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel

from .checks import check_count, import_extra
from .upstream import TerminatedWorkerError, backend_streams_results

# Where a backend returns only whole batches, the bar moves after this many tasks for each worker.
_TASKS_A_WORKER = 4


@dataclass(frozen=True)
class Workers:
    """The user's `n_jobs`, `verbose` and `pre_dispatch`. None changes a result."""

    n_jobs: int | None = None
    verbose: int = 0
    pre_dispatch: int | str = "2*n_jobs"

    def __post_init__(self) -> None:
        if not isinstance(self.verbose, bool):
            check_count(self.verbose, "verbose", 0)
        if self.n_jobs is not None and not check_count(self.n_jobs, "n_jobs", -(2**31)):
            raise ValueError(
                "n_jobs must be None, a number of workers, or -1 for all cores; got 0."
            )

    def run(self, tasks: Iterable[object], total: int, unit: str, done: int = 0) -> list[Any]:
        """Return the outputs of delayed tasks, of which `done` out of `total` came before."""
        with watching_workers():
            if not self.verbose:
                return list(self._parallel()(tasks))
            with progress_bar(total, unit) as bar:
                bar.update(done)
                outputs = []
                for output in self._as_they_finish(iter(tasks)):
                    outputs.append(output)
                    bar.update()
                return outputs

    def _parallel(self, return_as: Literal["list", "generator"] = "list") -> Parallel:
        return Parallel(n_jobs=self.n_jobs, pre_dispatch=self.pre_dispatch, return_as=return_as)

    def _as_they_finish(self, tasks: Iterator[object]) -> Iterator[object]:
        if backend_streams_results():
            yield from self._parallel(return_as="generator")(tasks)
            return
        batch_size = _TASKS_A_WORKER * effective_n_jobs(self.n_jobs)
        with self._parallel() as parallel:
            while batch := list(itertools.islice(tasks, batch_size)):
                yield from parallel(batch)


def progress_bar(total: int, unit: str) -> Any:
    """Return a tqdm bar."""
    return import_extra("tqdm.auto", "progress", "verbose=1").tqdm(total=total, unit=unit)


@contextmanager
def watching_workers() -> Iterator[None]:
    """Say what to do if a worker dies."""
    try:
        yield
    except TerminatedWorkerError as error:
        error.add_note("A worker died during the fits. If memory ran out, lower n_jobs.")
        raise
    except CancelledError as error:
        error.add_note(
            "The fits were cancelled. On dask that happens when a worker dies with the data that "
            "was sent to it. Fit again once the cluster has its workers."
        )
        raise
