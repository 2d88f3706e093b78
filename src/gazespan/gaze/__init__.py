"""Dwell, fixation and lapses, from gaze samples."""
