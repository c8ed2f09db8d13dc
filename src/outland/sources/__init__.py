"""What a fit learns from: labelled vectors, and what a run or a model hands on of them."""
