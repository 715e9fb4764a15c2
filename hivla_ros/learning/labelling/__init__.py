"""Makes reasoning labels from demonstrations alone, with no simulator."""
