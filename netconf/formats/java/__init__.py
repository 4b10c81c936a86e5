"""DL4J's builder calls in Java source. These modules are imported only when such a file is met.

Reading has two steps. First `search` has the `interpreter` follow the methods that build networks, which gives a record
of the calls on each builder; this half knows Java, and almost nothing of DL4J. Then `objects` and `networks` turn the
record into a configuration, by the tables in `api`. `reading` joins the two, and `writing` goes the other way.
"""
