"""Ways to describe a bag. `recipe.VIEWS` lists them."""
