# Last.fm listeners, artists and tags, from HetRec 2011.
# Data: Cantador, Brusilovsky and Kuflik; Last.fm; for non-commercial use.
logs:
  # A stand-in for a search log: a tag is the query, and the artist the page that was clicked.
  lastfm:
    events:
      files: user_taggedartists.dat
      columns: {user: userID, query: tagID, page: artistID, time: [year, month, day]}
      query_names: {file: tags.dat, columns: [tagID, tagValue]}
    page_names: {file: artists.dat, columns: [id, name]}
graphs:
  music:
    topics: 20  # or leave it out, and UniZ chooses
    entities:
      artist: {names: {file: artists.dat, columns: [id, name]}}
      tag: {names: {file: tags.dat, columns: [tagID, tagValue]}}
    edges:
      tags: {from: artist, to: tag, file: user_taggedartists.dat, columns: [artistID, tagID]}
      plays:
        {from: user, to: artist, file: user_artists.dat, columns: [userID, artistID], weight: weight}
      friends: {from: user, to: user, file: user_friends.dat, columns: [userID, friendID]}
