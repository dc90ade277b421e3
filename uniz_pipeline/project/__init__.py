"""uniz.yaml: its model, its validation, and ready-made projects."""
