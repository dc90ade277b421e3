"""Queries and pages for a user: topics, short walks and popularity, mixed. Arrays and frames only.

`profiles`, `model` and `ranking` answer questions, and load no Numba. The other modules train.
"""
