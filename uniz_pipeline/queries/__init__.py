"""Questions about published results, for every front end. Answers are lists of plain dicts."""
