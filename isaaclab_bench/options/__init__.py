"""What a user can ask for. Each option is declared once, and this package needs only the standard library."""
