"""Audit any anonymizer's output from the files alone."""

from eval.audit.options import AuditOptions
lazy from eval.audit.api import audit

__all__ = ["AuditOptions", "audit"]
