from tsevaluate.decision.judging.task import EvaluationTask

__all__ = ["EvaluationTask"]
