"""Jin & Schuler (2019): does variance of average surprisal pick better grammars?"""
