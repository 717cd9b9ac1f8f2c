"""Task-based measurements on phantoms, after AAPM report TG-233."""
