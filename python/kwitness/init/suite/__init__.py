"""`init --observe TESTS` with no launcher: a contract for each launcher that the tests reach.

running     runs a sample of the tests, whose code `rewriting` makes report to the `tracer`
slicing     cuts each launcher's call and its reference out of a trace, as an Observation (`records`)
peers       passes references on between launchers that are compared with each other
drafting    generalises a launcher's observations: its `sizes`, its tensors' `values` and its `code`
trials      checks each draft, and mends or marks it
command     does all that in a bounded time, and sums it up
"""
