"""Experiments: the same cases under several arms, and whether any of them does better than chance."""

from typing import TYPE_CHECKING

from ptclisp.lazy import exports

if TYPE_CHECKING:
    from .arms import Arm as Arm
    from .cases import Case as Case
    from .cases import read_cases as read_cases
    from .cases import write_cases as write_cases
    from .experiment import run_experiment as run_experiment
    from .file import experiment_files as experiment_files
    from .intervals import Difference as Difference
    from .recorded_cases import cases_from_runs as cases_from_runs
    from .records import Ergonomics as Ergonomics
    from .records import FunctionUse as FunctionUse
    from .records import Trial as Trial
    from .report import ArmComparison as ArmComparison
    from .report import ArmReport as ArmReport
    from .report import ChangedCase as ChangedCase
    from .report import ExperimentReport as ExperimentReport
    from .report import read_report as read_report
    from .scheduling import ExperimentProgress as ExperimentProgress

_MODULES = {
    ".arms": "Arm",
    ".cases": "Case read_cases write_cases",
    ".experiment": "run_experiment",
    ".file": "experiment_files",
    ".intervals": "Difference",
    ".recorded_cases": "cases_from_runs",
    ".records": "Ergonomics FunctionUse Trial",
    ".report": "ArmComparison ArmReport ChangedCase ExperimentReport read_report",
    ".scheduling": "ExperimentProgress",
}
if not TYPE_CHECKING:  # or a type checker would accept any name
    __all__, __getattr__, __dir__ = exports(__name__, _MODULES)
