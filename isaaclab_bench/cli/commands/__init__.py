"""One module for each command, with `add_arguments(parser)` and `run(args)`.

A command that takes a workflow's flags parses in several steps, and has `main(name, parser, tokens)` instead.
"""
