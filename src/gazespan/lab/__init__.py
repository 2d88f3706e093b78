"""Puts a task, a rig and a participant together, and scores the result."""
