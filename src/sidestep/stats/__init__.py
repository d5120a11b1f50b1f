"""Classification metrics, calibration, confidence intervals and resampling. Depends only on numpy."""
