"""What reviewers decide, and what is remembered of it."""
