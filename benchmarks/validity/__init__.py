"""The reliability and validity of mean evasion as a firm-quarter measure."""
