# The four-area graph of the UniZ paper, with titles but not abstracts.
# Data: Sun, Yu and Han (2009), from dblp; for research use.
graphs:
  dblp:
    topics: 4
    entities:
      # Labels serve only to evaluate. Those of authors and papers may not be passed on: take
      # them from data/raw/DBLP in github.com/cynricfu/MAGNN and put them beside this file.
      author: {names: author.txt, labels: {file: author_label.txt, optional: true}}
      paper: {names: paper.txt, labels: {file: paper_label.txt, optional: true}}
      venue: {names: conf.txt, labels: venue_area.txt}
    edges:
      paper_term: {from: paper, to: term, file: paper.txt, text: true}
      venue_paper: {from: venue, to: paper, file: paper_conf.txt, columns: [2, 1]}
      author_paper: {from: author, to: paper, file: paper_author.txt, columns: [2, 1]}
    experiments:  # for `uniz run --experiments`: the paper's weights, by prior
      weights: {paper_term: 0.1, venue_paper: 100}
