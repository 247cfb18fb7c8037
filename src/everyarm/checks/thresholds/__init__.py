"""How far the evidence would have to move to change the decision (Phillippo et al. 2018)."""
