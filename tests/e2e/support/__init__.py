"""What the end-to-end tests share. Nothing here uses the product's code."""
