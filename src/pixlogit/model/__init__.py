"""An encoder, heads, a calibration and a decision: prediction, the trace, the file format and export."""
