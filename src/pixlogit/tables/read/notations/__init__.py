"""Ways of writing a number, other than plain digits with a sign, a currency or a unit around them."""
