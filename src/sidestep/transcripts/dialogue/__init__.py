"""Convert turns to pairs: classify dialogue acts, assign speaker roles, and match replies to questions."""
