package design

import (
	"io"

	"msnsweep/search"
)

// state is how far a problem has come, beside its cache, its shortlist and its failures.
type state struct {
	// count is the designs that the search has evaluated, cached ones too.
	count int64
	noisy bool
	// champion won the latest race of a noisy run, with its mean outputs there. Its Design is nil before the first.
	champion Evaluation
	// nextTest is the count from which a noisy run may be tested for a hit again.
	nextTest int64
}

// fields lists what a checkpoint holds ahead of the shortlist, which has that many entries.
func (p *Problem) fields(entries *int) []any {
	return []any{
		&p.count, &p.noisy, &p.champion.Design, &p.champion.Outputs, &p.nextTest,
		&p.cache.keys, &p.cache.outputs, &p.cache.oldest, &p.failures.count, &p.failures.text, entries,
	}
}

func (s *shortlist) fields() (fields []any) {
	for i := range s.entries {
		e := &s.entries[i]
		fields = append(fields, &e.Number, &e.Seed, &e.Design, &e.Outputs, &e.rank)
	}
	return fields
}

// Save writes the problem's part of a checkpoint.
func (p *Problem) Save(w io.Writer) error {
	entries := len(p.shortlist.entries)
	return search.SaveState(w, append(p.fields(&entries), p.shortlist.fields()...))
}

// Restore reads what Save wrote.
func (p *Problem) Restore(r io.Reader) error {
	var entries int
	if err := search.RestoreState(r, p.fields(&entries)); err != nil {
		return err
	}
	p.cache.reindex()
	p.shortlist.entries = make([]listed, entries)
	return search.RestoreState(r, p.shortlist.fields())
}

// Adopt continues from a checkpoint of 0.1.0, which has only the count and the best point, or nil, with its value.
func (p *Problem) Adopt(count int64, point []float64, value float64) {
	p.count = count
	if len(point) > 0 {
		outputs := []float64{value}
		p.shortlist.offer(Evaluation{Design: point, Outputs: outputs}, p.spec.Rank(outputs), false)
	}
}
