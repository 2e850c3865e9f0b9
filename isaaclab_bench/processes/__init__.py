"""The one way to start a child process, talk to it and stop it. It needs only the standard library to start."""
