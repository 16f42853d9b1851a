"""Opening the user's data: the preview, downloads and the suggested network."""
