"""The recommender of queries and pages, a mixture of topics, short walks and popularity.

`profiles`, `recommender` and `top_items` answer questions, and load no Numba. The others train.
"""
