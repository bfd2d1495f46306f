package study

import (
	"hash/maphash"
	"iter"
)

// An idIndex finds places in a list by cell id, which several may share. It takes a tenth of a map's memory.
type idIndex struct {
	idAt func(place int) string
	// slots is an open hash table of places, counted from 1 so that 0 is free.
	slots []int32
	count int
}

var idSeed = maphash.MakeSeed()

// extend takes in the list's places up to its new length.
func (x *idIndex) extend(length int) {
	if len(x.slots) < 2*length {
		x.slots, x.count = make([]int32, 3*length), 0
	}
	for ; x.count < length; x.count++ {
		slot := x.firstSlot(x.idAt(x.count))
		for x.slots[slot] != 0 {
			slot = (slot + 1) % len(x.slots)
		}
		x.slots[slot] = int32(x.count + 1)
	}
}

func (x *idIndex) firstSlot(id string) int {
	return int(maphash.String(idSeed, id) % uint64(len(x.slots)))
}

// places yields those that have an id, in ascending order.
func (x *idIndex) places(id string) iter.Seq[int] {
	return func(yield func(int) bool) {
		if x.count == 0 {
			return
		}
		for slot := x.firstSlot(id); x.slots[slot] != 0; slot = (slot + 1) % len(x.slots) {
			if place := int(x.slots[slot]) - 1; x.idAt(place) == id && !yield(place) {
				return
			}
		}
	}
}

// An index has cells by their ids. Several share one only if their folders had different code, or as aliases.
type index struct {
	cells []*Cell
	ids   idIndex
}

func newIndex(cells []*Cell) *index {
	x := &index{cells: cells}
	x.ids.idAt = func(place int) string { return x.cells[place].CellID }
	x.ids.extend(len(cells))
	return x
}

func (s *Study) index() *index { return newIndex(s.Cells()) }

func (x *index) add(cell *Cell) {
	x.cells = append(x.cells, cell)
	x.ids.extend(len(x.cells))
}

func (x *index) withID(cellID string) iter.Seq[*Cell] {
	return func(yield func(*Cell) bool) {
		for place := range x.ids.places(cellID) {
			if !yield(x.cells[place]) {
				return
			}
		}
	}
}
