"""Rooms: a class follows one presenter, answers polls, and runs an ensemble of experiments.

The presenter's own visit works out each view once, and writes it to the store (`stage`). Every
server process reads it there, and sends its own followers what has changed (`relay`).
"""
