"""The topic engine, which fits one topic space to segments. It works on arrays and frames."""
