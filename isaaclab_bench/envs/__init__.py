"""One env contract, and an adapter for each engine.

`engine` and `loading` import nothing heavy, because the worker times the imports of the task itself.
"""
