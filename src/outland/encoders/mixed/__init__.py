"""The built-in encoders in the precision `mixed`: int8 for the large products, floats between.

Their graphs are written straight from the published weights, so a first use needs no torch.
"""
