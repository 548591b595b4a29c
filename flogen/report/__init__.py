"""Figures of merit and the HTML page that shows them, for any experiment."""
