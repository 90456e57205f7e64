"""`Auto`: views of a bag, learners on each, and the choice among them."""
