"""Who is calling, and what they own."""
