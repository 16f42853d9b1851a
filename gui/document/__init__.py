"""The open graph, its selection and its undoable edits."""
