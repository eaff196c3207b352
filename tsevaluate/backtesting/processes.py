"""The names that batches import."""

from tsevaluate.parallel.jobs import check_n_jobs, in_processes

__all__ = ["check_n_jobs", "in_processes"]
