"""How well a log's models predict what users do next: splits, baselines, scores and studies."""
