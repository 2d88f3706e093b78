"""Many sessions: planning, group reports and sharing."""
