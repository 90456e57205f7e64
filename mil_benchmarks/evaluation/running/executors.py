"""Where tasks run: here, in local processes, or on a Dask cluster. Each yields as they finish."""

import os
import sys
from collections import Counter
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from mil_benchmarks.core import run_memory
from mil_benchmarks.reference_models import check_installed
from mil_benchmarks.utils.errors import InputError, MissingExtraError, needs_extra
from mil_benchmarks.utils.frameworks import GPU_SHARING
from mil_benchmarks.utils.settings import usable_cores

from ..identity.model_maker import ModelMaker
from .tasks import Task, TaskFailure, TaskResult, run_task
from .work_orders import WorkOrder

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
)
_CONNECT_SECONDS = 15


@dataclass(frozen=True, eq=False)
class Job:
    """One task of one model."""

    maker: ModelMaker
    order: WorkOrder
    task: Task


Outcome = tuple[Job, TaskResult | TaskFailure]
Finished = Generator[Outcome, None, None]


class _Queue:
    """The jobs that have not started.

    Once a download has failed, the other jobs that need it fail at once and do not try again.
    """

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.waiting = dict.fromkeys(jobs)

    def pop(self) -> Job:
        job = next(iter(self.waiting))
        del self.waiting[job]
        return job

    def with_consequences(self, job: Job, finished: TaskResult | TaskFailure) -> list[Outcome]:
        """This outcome, and a failure for each waiting job that needs the same missing source."""
        if not (isinstance(finished, TaskFailure) and finished.lacks_source):
            return [(job, finished)]
        doomed = [each for each in self.waiting if each.order.source_key == job.order.source_key]
        for each in doomed:
            del self.waiting[each]
        return [(each, replace(finished, task=each.task)) for each in (job, *doomed)]


def run_here(jobs: Sequence[Job]) -> Finished:
    queue = _Queue(jobs)
    try:
        while queue.waiting:
            job = queue.pop()
            yield from queue.with_consequences(job, run_task(job.maker, job.order, job.task))
    finally:
        _release_memory()


def _release_memory() -> None:
    run_memory.release()
    torch = sys.modules.get("torch")
    if torch is not None and torch.cuda.is_initialized():
        torch.cuda.empty_cache()


def run_in_processes(jobs: Sequence[Job], processes: int, threads: int | None) -> Finished:
    """By default the processes share out the cores. One that dies takes only its task with it."""
    # Unlike the standard library's pool, this one takes models defined in a script or notebook.
    from joblib.externals.loky import ProcessPoolExecutor

    limits = dict.fromkeys(_THREAD_LIMITS, str(threads or max(1, usable_cores() // processes)))
    limits |= {name: os.environ.get(name, value) for name, value in GPU_SHARING.items()}
    queue = _Queue(jobs)
    running: dict[Future[TaskResult | TaskFailure], tuple[Any, Job]] = {}

    def start(pool: Any = None) -> None:
        pool = pool or ProcessPoolExecutor(1, env=limits)
        job = queue.pop()
        running[pool.submit(run_task, job.maker, job.order, job.task)] = pool, job

    try:
        for _ in range(min(processes, len(jobs))):
            start()
        while running:
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            pool, job = running.pop(future)
            error = future.exception()
            finished = queue.with_consequences(
                job, future.result() if error is None else _lost(job.task, error)
            )
            if isinstance(error, BrokenExecutor) or not queue.waiting:
                pool.shutdown(kill_workers=True)
                pool = None
            if queue.waiting:
                start(pool)
            yield from finished
    finally:
        for pool, _ in running.values():
            pool.shutdown(kill_workers=True)


def _refusal_of(extras: Sequence[str]) -> str:
    try:
        check_installed(extras)
    except MissingExtraError as error:
        return str(error)
    return ""


def run_on_dask(jobs: Sequence[Job], scheduler: Any, extras: Sequence[str]) -> Finished:
    """`scheduler` is an address or a cluster. Dask reruns the tasks of a worker that dies.

    Its workers first check that they have the models' `extras`.
    """
    with needs_extra("dask"):
        from distributed import Client, as_completed

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from error
    with client, ExitStack() as stack:
        for refusal in filter(None, client.run(_refusal_of, extras).values()):
            raise MissingExtraError(f"On Dask's workers: {refusal}")
        stack.callback(client.run, _release_memory, on_error="ignore")
        hosts = Counter(address.rpartition(":")[0] for address in client.nthreads())
        workers = max(hosts.values(), default=1)
        orders = {id(job.order): job.order for job in jobs}
        # As tasks, not scattered data: the scheduler can then replace what a dead worker held.
        shared = {
            key: client.submit(_same, replace(order, workers=workers), pure=False)
            for key, order in orders.items()
        }
        futures = {
            job: client.submit(
                run_task, job.maker, shared[id(job.order)], job.task, pure=False, priority=-place
            )
            for place, job in enumerate(jobs)
        }
        queue = _Queue(jobs)
        job_of = {future: job for job, future in futures.items()}
        for future in as_completed(list(job_of), loop=client.loop):
            job = job_of.pop(future)
            if job not in queue.waiting:
                continue  # It was cancelled below.
            del queue.waiting[job], futures[job]
            try:
                finished = queue.with_consequences(job, future.result())
            except Exception as error:
                finished = [(job, _lost(job.task, error))]
            for doomed, _ in finished[1:]:
                futures.pop(doomed).cancel()
            yield from finished


def _same(order: WorkOrder) -> WorkOrder:
    return order


def _lost(task: Task, error: BaseException) -> TaskFailure:
    cause = " ".join(str(error).split())[:300]
    return TaskFailure(task, f"The worker died or could not take the task: {cause}")
