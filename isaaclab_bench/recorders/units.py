"""Sizes in bytes. Isaac Lab's files say "GB" and mean GiB."""

KIB = 2**10
MIB = 2**20
GIB = 2**30
