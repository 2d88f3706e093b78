"""Capacity and attention from change detection: arrays in, estimates out."""
