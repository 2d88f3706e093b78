"""The tasks: their designs, trials, simulated participants and scoring."""
