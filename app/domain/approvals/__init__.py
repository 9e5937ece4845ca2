"""The approval loop: health, cycles, proposals and a person's decision."""
