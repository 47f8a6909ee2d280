default: 0.8
no: 0.9
tr: 6e-1
fi: off
