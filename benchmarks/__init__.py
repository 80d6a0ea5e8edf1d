"""Measurements that are too long for CI."""
