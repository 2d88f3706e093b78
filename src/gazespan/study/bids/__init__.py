"""Sessions as a BIDS data set, with nothing in it that names or dates a person."""
