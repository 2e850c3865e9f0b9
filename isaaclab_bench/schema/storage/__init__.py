"""Bundles in files: decoding, checking, upgrading and writing them."""
