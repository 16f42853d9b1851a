"""The gallery of lessons, and presenting them."""
