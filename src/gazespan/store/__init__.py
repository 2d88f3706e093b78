"""Session folders and users' tables."""
