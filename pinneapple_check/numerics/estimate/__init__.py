"""From the values of terms to a measure and its uncertainty, in one way for every back end."""
