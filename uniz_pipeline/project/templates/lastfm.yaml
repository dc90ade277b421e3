# Last.fm listeners, artists and tags, from HetRec 2011.
# Data: Cantador, Brusilovsky and Kuflik; Last.fm; for non-commercial use.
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
