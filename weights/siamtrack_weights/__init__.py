"""The shipped weights. `weights/README.md` in the repository is their model card."""
