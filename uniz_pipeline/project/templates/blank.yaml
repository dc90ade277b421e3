# Paths and globs are relative to this file. `uniz check` validates it.
graphs:
  my_graph:
    edges:
      # A file with a header: name its two columns. `text: true` cuts the second into terms.
      item_term: {from: item, to: term, file: items.csv, columns: [id, description], text: true}
      # A file with no header: the first two columns, or `columns: [2, 1]`.
      user_item: {from: user, to: item, file: purchases.tsv}
    # entities:
    #   item:
    #     names: {file: items.csv, columns: [id, title]}
