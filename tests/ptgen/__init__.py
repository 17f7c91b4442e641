"""Makes the Intel PT recording that a program would have given, and the truth that decoding it must find.

Control flow is real: programs are single-stepped. Clocks, interrupts, scheduling and transactions are modelled.
"""
