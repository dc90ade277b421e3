"""The geometry of maps, networks and charts. Templates turn it into SVG."""
