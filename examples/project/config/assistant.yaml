# The settings that the application itself loads.
model: large
answering:
  min_confidence: 0.8
  fallback: I am not sure. Shall I pass you to a colleague?
