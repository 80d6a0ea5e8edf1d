"""Which names stand for one thing: candidates, scores, groups, and what people have decided."""
