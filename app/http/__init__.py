"""The HTTP interface: routes, their schemas, and what guards them."""
