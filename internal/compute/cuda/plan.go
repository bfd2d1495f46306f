package cuda

import "sort"

// A plan is the size of a batch, and where its buffers lie in a workspace.
type plan struct {
	slots, groups int
	bytes         int

	// Offsets in bytes. The unfolded examples come first; stages write to the two activations in turn.
	activations          [2]int
	values, losses, sums int
	packed               []packed
}

// packed locates one stage's parameters for all slots of a batch.
type packed struct{ weights, biases, slopes int }

// layOut places the buffers for a batch of that many slots and groups, out of that many examples in all.
func (p program) layOut(slots, groups, examples int) plan {
	plan := plan{slots: slots, groups: groups}
	place := func(bytes int) int {
		offset := plan.bytes
		plan.bytes += ceilDiv(bytes, tileBytes) * tileBytes
		return offset
	}
	place(groups * tiles(p.stages[0].in) * tileBytes)
	last := len(p.stages) - 1
	var largest [2]int
	for i, s := range p.stages {
		columns := slots * s.columns()
		plan.packed = append(plan.packed, packed{
			weights: place(columns * s.depth() * tileBytes),
			biases:  place(columns * sumBytes),
			slopes:  place(columns * slopesBytes),
		})
		if i < last {
			largest[i%2] = max(largest[i%2], tiles(s.out))
		}
	}
	for i, tiles := range largest {
		plan.activations[i] = place(slots * groups * tiles * tileBytes)
	}
	plan.values = place(slots * min(groups*side, examples) * p.stages[last].out.Size() * floatBytes)
	plan.losses = place(slots * examples * doubleBytes)
	plan.sums = place(slots * ceilDiv(examples, lossRun) * doubleBytes)
	return plan
}

// fit returns the largest batch within the budget, or else the smallest there is.
// Examples come first, so that a slot's weights are read from memory only once.
func (p program) fit(slots, examples, budget int) plan {
	fits := func(slots, groups int) bool { return p.layOut(slots, groups, examples).bytes <= budget }
	groups := largestBatch(ceilDiv(examples, side), func(n int) bool { return fits(1, n) })
	slots = largestBatch(min(slots, maxSlots), func(n int) bool { return fits(n, groups) })
	return p.layOut(slots, groups, examples)
}

// largestBatch cuts a total into the fewest batches that fit, and returns their even size.
func largestBatch(total int, fits func(n int) bool) int {
	most := max(1, sort.Search(total, func(i int) bool { return !fits(i + 1) }))
	return ceilDiv(total, ceilDiv(total, most))
}
