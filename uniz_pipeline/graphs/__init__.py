"""Graphs, from their files to a topic space. Logs and libraries turn into graphs too."""
