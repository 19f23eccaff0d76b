"""Users' index ops and scan functions, as the values that back ends read."""
