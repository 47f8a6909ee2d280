from thresholdtrace.cli.main import console

console()
