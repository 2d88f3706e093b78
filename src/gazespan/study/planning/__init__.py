"""What a design will yield, forecast by simulation before the first participant."""
