"""Readers that turn OTLP, providers' rows and trace files into `Span` and `Score`."""
