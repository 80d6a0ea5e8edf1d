"""Which documents a corpus has, and which of them a run takes on."""
