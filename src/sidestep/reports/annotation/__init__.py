"""The report of an annotation run, and the cost estimate of a dry run."""

from sidestep.reports.annotation.estimate import print_estimate
from sidestep.reports.annotation.report import print_report, write_report

__all__ = ["print_estimate", "print_report", "write_report"]
