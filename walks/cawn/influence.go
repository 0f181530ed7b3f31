package cawn

import "slices"

// Influence is how much one distinct walk raised a pair's logit.
type Influence struct {
	// Side is the set that the walk belongs to, and Step its last step there.
	Side, Step int
	// Lift is the logit less what it would be with the walk left out.
	Lift float32
}

// Influences weighs each distinct walk of the last Score.
func (n *Network) Influences(w []float32, p *Pass) []Influence {
	whole, shares := n.conclude(w, p), slices.Clone(p.shares)
	influences := make([]Influence, len(shares))
	for out, end := range p.ends {
		for i, share := range shares {
			p.shares[i] = share / (1 - shares[out])
		}
		p.shares[out] = 0
		influences[out] = Influence{int(p.rows[end].side), int(p.rows[end].step), whole - n.conclude(w, p)}
	}
	copy(p.shares, shares)
	return influences
}
