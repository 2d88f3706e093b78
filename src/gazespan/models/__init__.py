"""The papers' models: arrays in, estimates out."""
