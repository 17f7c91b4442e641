"""The work behind `stackmeter fleet`, on Dask. The command is its only interface."""


class FleetError(Exception):
    """Bad usage or input, with a message for the user."""
