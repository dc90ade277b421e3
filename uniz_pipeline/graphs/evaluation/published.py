"""Figures quoted from the two papers.

Cha et al., "A Universal Topic Framework (UniZ)", SAC 2015, and Tuarob et al., "Improving Algorithm
Search Using the Algorithm Co-Citation Network", JCDL 2012.
"""

import polars as pl

from uniz_pipeline.graphs.evaluation.metrics import METRICS

TASKS = ("paper", "author", "venue", "average")
NOTE = "Published rows are on DBLP with abstracts (2.7M tokens); the public graph has only titles."

# Table 2: (AC, NMI) for each of TASKS.
TABLE_2 = {
    "NMF": ((44.55, 22.92), None, None, (44.55, 22.92)),
    "PLSA": ((59.45, 32.75), (65.0, 37.97), (80.0, 74.74), (68.15, 48.49)),
    "LapPLSI": ((61.35, 33.93), None, None, (60.70, 33.37)),
    "LDA": ((47.00, 20.48), None, None, (47.00, 20.48)),
    "ATM": ((77.00, 52.21), (74.13, 40.67), None, (75.57, 46.44)),
    "NetClus": ((65.00, 40.96), (70.82, 47.43), (79.75, 76.69), (71.86, 55.03)),
    "TMBP-RW": ((73.10, 53.13), (82.59, 67.76), (81.75, 77.53), (79.15, 66.14)),
    "TMBP-Regu": ((79.15, 59.16), (89.81, 74.25), (82.75, 76.56), (83.90, 69.99)),
    "FTM": ((69.37, 43.51), None, None, (69.37, 43.51)),
    "cFTM": ((82.73, 62.91), (92.51, 76.20), (82.97, 76.05), (85.73, 71.72)),
    "UniZ-mix": ((79.20, 53.54), (79.40, 49.05), (90.00, 86.18), (82.87, 62.93)),
    "UniZ-dual": ((82.75, 59.71), (89.00, 68.09), (97.25, 95.57), (89.67, 74.46)),
}
# Table 3 names AAAI twice; the fifth venue of IR is WSDM.
TABLE_3 = {
    "DB": ("VLDB", "ICDE", "SIGMOD", "PODS", "EDBT"),
    "DM": ("KDD", "PAKDD", "ICDM", "PKDD", "SDM"),
    "IR": ("SIGIR", "WWW", "CIKM", "ECIR", "WSDM"),
    "AI": ("IJCAI", "AAAI", "ICML", "CVPR", "ECML"),
}
# Sections 3.2.2 and 3.2.4. The text gives no figures for the other bars, nor for Figure 7.
LOG_GAINS = {
    "figure_6": [("query", "UQ-QT (dual)", -24.4), ("page", "UD-UQ-QT (dual)", -20.9)],
    "figure_8": [
        ("query", "UQ-QD-QT (C-Log, weight 0.01)", -16.5),
        ("page", "UD-QD-QT (C-Log, weight 0.01)", -19.3),
    ],
}

# Of the co-citation paper. Table 1: inflation, clusters and their mean size.
CLUSTERS = [(1.4, 30_862, 14.89), (3.0, 73_779, 6.23), (5.0, 105_329, 4.36)]
# Tables 2 to 4, as means of their rows: Table 2 prints 70.73, which repeats its first row.
CLUSTER_PRECISION = {1.4: 69.83, 3.0: 61.86, 5.0: 59.78}


def table_2() -> pl.DataFrame:
    rows = [
        (task, f"{model} (published)", metric, value, None, None, "published")
        for model, row in TABLE_2.items()
        for task, pair in zip(TASKS, row, strict=True)
        if pair
        for metric, value in zip(("AC", "NMI"), pair, strict=True)
    ]
    return pl.DataFrame(rows, METRICS, orient="row")
