"""What a project keeps on disk: immutable files, a manifest of them and a catalogue of views."""
