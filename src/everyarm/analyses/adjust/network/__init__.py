"""ML-NMR: a network of studies with and without patients (Phillippo et al. 2020, JRSS A 183:1189)."""
