"""Each method: an exemplar goes in, scored boxes come out. Heads hold no state."""
