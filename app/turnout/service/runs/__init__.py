"""Starting, reading and controlling runs."""
