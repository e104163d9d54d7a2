"""Cross-correlation and NCC, with the same functions in `cpu` and `cuda`.

A search map is float32 [batch, height, width, channels] and a kernel is [kernels, rows, columns,
channels]. With fewer kernels than maps, each serves an equal run of maps. `same=True` pads the map
with zeros, so that the result keeps its height and width.
"""
