"""Speed and accuracy studies. Each module's `measure(quick)` yields `Result` rows."""
