"""The rows to learn from, and the histograms that growing asks of them."""
