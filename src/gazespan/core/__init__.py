"""Plain data and the device interfaces that every other layer shares."""
