"""`--forget-entity`: who is meant, which sentences go, and what rested on them."""
