"""Real hardware. PsychoPy and pylink are imported here alone, and only when used."""
