"""Series in time: their order, their spacing, and what their past says of their future."""
