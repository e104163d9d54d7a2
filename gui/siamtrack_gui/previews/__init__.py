"""Live previews of the effects."""
