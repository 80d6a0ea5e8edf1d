"""Search by words through a graph's profile, the index for search by meaning, and each hit's sentence."""
