"""Rules to code and listings. Quoting lives here, layout in the templates."""
