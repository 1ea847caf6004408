"""How one text holds a gold that has several parts."""

# Between aliases, of which any one is right.
ANY_OF = " <OR> "
# Between options that must all be chosen.
ALL_OF = ", "
