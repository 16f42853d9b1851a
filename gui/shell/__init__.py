"""The main window: its menus, tool bar, docks and files."""
