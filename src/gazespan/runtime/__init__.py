"""The frame loop and the course of a session."""
