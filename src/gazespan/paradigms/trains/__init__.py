"""The train-categorization game of Weichart et al. (2024)."""
