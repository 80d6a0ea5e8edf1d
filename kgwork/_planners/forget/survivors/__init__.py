"""Mend what stays: its names, values, facts, times and order."""
