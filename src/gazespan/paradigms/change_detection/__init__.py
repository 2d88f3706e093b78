"""Canonical, partial-report and multiple-change detection."""
