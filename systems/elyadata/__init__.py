"""The systems of Karoui et al. (2024), with which ELYADATA won NADI 2024."""
