"""Reports across calls: the terminal ranking and the HTML dashboard."""
