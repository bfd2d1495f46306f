package optimizers

import "math"

// The parts of a portfolio, in the order of their points in a round.
const (
	widePart = iota
	linesPart
	anchorsPart
	parts
)

// The parts' weights are beside 1 for a wide search that holds the best value. A search on test functions chose them.
const (
	// The anchors weigh anchorsWeight in five dimensions, and less in more. Of that they keep the share
	// anchorsBehind while the wide search has done better than any of them.
	anchorsWeight, anchorsBehind = 1.4, 0.1
	// Each of its starts that does no better than the anchors leaves the wide search wideDecay of its weight.
	wideDecay, leastWideWeight = 0.7, 0.1
	// A part that gains in every round weighs this much more. For the anchors it takes nearly every round,
	// as a descent on rugged ground gains in many.
	anchorsBonus, bonusPower, wideBonus = 120, 3.4, 1
	// gainPoints for each coordinate is about how far back gains count.
	gainPoints = 10
	// A descent that has gained for crawlPoints times dim^1.5 is crawling, and has lost half of its bonus.
	crawlPoints = 27
	// linesWeight holds for as long as the objective looks separable.
	linesWeight = 300
)

// shares divides the rounds among the parts, by what they have lately gained and by who has done best.
// It only compares values, so their unit and origin do not matter.
type shares struct {
	dim      float64
	mostWide float64
	// even gives the anchors and the wide search the same weight throughout.
	even bool

	// credit is what each part is owed, in grains.
	credit [parts]float64
	// gaining is the share of each part's latest rounds that lowered the best value of all.
	gaining [parts]float64
	// streak counts the anchors' points since they last hardly gained.
	streak int
	// wideLeads says that the wide search has done better than the anchors alone. If not, it has started
	// wideMisses times since it last had.
	wideLeads  bool
	wideMisses int
}

func newShares(dim int, mostWide float64, even bool) shares {
	s := shares{dim: float64(dim), mostWide: mostWide, even: even}
	s.gaining[anchorsPart] = 1
	return s
}

// weights returns each part's share, with 0 for those that are not able.
func (s *shares) weights(able [parts]bool) (weights [parts]float64) {
	anchors := anchorsWeight * math.Sqrt(5/s.dim)
	if s.wideLeads {
		anchors *= anchorsBehind
	}
	crawl := float64(s.streak) / (crawlPoints * s.dim * math.Sqrt(s.dim))
	anchors += anchorsBonus * math.Pow(s.gaining[anchorsPart], bonusPower) / (1 + crawl*crawl)
	wide := max(math.Pow(wideDecay, float64(s.wideMisses)), leastWideWeight) + wideBonus*s.gaining[widePart]
	if s.even {
		anchors, wide = 1, 1
	}
	wide = min(wide, anchors*s.mostWide/(1-s.mostWide))
	weights = [parts]float64{widePart: wide, linesPart: linesWeight, anchorsPart: anchors}
	total := 0.0
	for part := range parts {
		if !able[part] {
			weights[part] = 0
		}
		total += weights[part]
	}
	for part := range parts {
		weights[part] /= total
	}
	return weights
}

// divide gives a round's points to the able parts, in whole grains. Few points at a time would teach a part little.
func (s *shares) divide(size, grain int, able [parts]bool) (counts [parts]int) {
	weights, grains := s.weights(able), size/grain
	for i := range grains {
		due := -1
		for part := range parts {
			s.credit[part] += weights[part]
			if able[part] && (due < 0 || s.credit[part] > s.credit[due]) {
				due = part
			}
		}
		s.credit[due]--
		counts[due] += (i+1)*size/grains - i*size/grains
	}
	return counts
}

// note says that a part has spent so many points, and whether they lowered the best value of all.
func (s *shares) note(part, points int, gained bool) {
	rate := min(float64(points)/(gainPoints*s.dim), 1)
	s.gaining[part] *= 1 - rate
	if gained {
		s.gaining[part] += rate
	}
	if part != anchorsPart {
		return
	}
	s.streak += points
	if s.gaining[part] < 0.1 {
		s.streak = 0
	}
}

// compare takes the best values of the wide search and of the anchors alone. A tie goes to the cheaper anchors.
func (s *shares) compare(wide, anchors float64) {
	s.wideLeads = anchors-wide > 1e-11*math.Abs(wide)
	if s.wideLeads {
		s.wideMisses = 0
	}
}

func (s *shares) state() []any {
	return []any{&s.credit, &s.gaining, &s.streak, &s.wideLeads, &s.wideMisses}
}
