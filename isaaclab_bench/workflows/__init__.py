"""One run: a request goes to a supervised worker, whose facts become a bundle."""
