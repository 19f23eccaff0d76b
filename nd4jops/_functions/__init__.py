"""The public functions: they check arguments, pick a back end and shape its answer."""
