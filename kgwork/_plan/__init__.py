"""Repairs, their conditions, and the plan that holds them."""
