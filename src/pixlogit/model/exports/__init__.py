"""A model in a form that other programs run: ONNX, SQL or a workbook."""
