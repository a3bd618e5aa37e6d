"""How many of a key's questions does each student get right?"""
