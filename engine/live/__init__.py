"""The trainer process, which does all slow work for the window, and the messages between the two."""
