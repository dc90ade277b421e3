"""This package finds the citations and algorithms in papers, in separate processes."""
