"""Measures a loop that the user owns: in this process, or in a script that runs unedited.

What a script's process loads before the script does imports only the standard library and wrapt.
"""
