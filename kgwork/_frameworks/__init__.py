"""What other programs write: their files, in and out."""
