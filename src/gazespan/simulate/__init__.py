"""A virtual display, a mock tracker and the body of a simulated participant."""
