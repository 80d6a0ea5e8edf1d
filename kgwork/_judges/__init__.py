"""Whether a text states a fact: the claim, the sentences that bear on it, and the judges of the two."""
