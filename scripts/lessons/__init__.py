"""Checks the lessons' claims, and makes their generated data and gallery pictures."""
