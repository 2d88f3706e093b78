"""Working-memory experiments with eye tracking, scored the moment they end."""
