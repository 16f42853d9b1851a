"""The views into a network. They only draw: the trainer works out their numbers."""
