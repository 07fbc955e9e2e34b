"""Compiles ordinary Python, written for one episode, into code that runs 16 side by side.

It walks through a function once. Whatever is the same for all episodes, such as a setting, is
worked out on the spot. Whatever depends on the state is a `Lanes`, and arithmetic on that writes an
LLVM vector instruction. Both sides of an `if` run, and each lane keeps the result of its own side.
A loop runs until its last lane has left.

| File | Job |
|---|---|
| `code` | The text of the LLVM module |
| `numbers`, `arrays`, `iterables` | The values, and the instructions for them |
| `sequences` | Reading and writing the items of containers |
| `merging` | Joining values where two ways through a function meet |
| `bytecode`, `flow`, `frames` | Reading a function, and running its blocks and statements |
| `interpreter` | Calls and attributes |
| `operations`, `equality`, `array_arithmetic` | Python's operators |
| `library`, `array_functions`, `routines` | The functions that a simulator may call |
| `machine` | From the module's text to machine code |
"""
