"""Quick models of a view. `recipe.MEMBERS` lists them."""
