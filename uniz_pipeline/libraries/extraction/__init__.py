"""Finding the algorithms, references and citation sentences in a parsed paper."""
