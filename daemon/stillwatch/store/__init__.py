"""The one SQLite file in ``state_dir``, and all the SQL.

`schema` names the tables, and a module reads and writes each few of them. A function that writes
takes the connection first, and is given to a `UnitOfWork`, which runs it in a transaction.
"""
