"""The colours of every figure."""

# Okabe and Ito's colour-blind-safe palette, with one of Paul Tol's colours and a grey.
PALETTE = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
    "#000000",
    "#882255",
    "#777777",
)
