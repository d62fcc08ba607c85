"""From a table's file to its raw cells, and the roles of its columns."""
