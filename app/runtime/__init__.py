"""How kernels are compiled, and how one query shares its work among idle cores."""
