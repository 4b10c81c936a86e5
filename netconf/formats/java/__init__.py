"""DL4J's builder calls in Java source. These modules are imported only when such a file is met.

`syntax` parses a file, and `project` finds what lies around it. `search` has the `interpreter` evaluate the methods
that build networks, which gives a record of the calls on each builder. `objects` and `networks` turn that record into
a configuration, by the table in `api`. `writing` goes the other way.
"""
