package sweep

import (
	"cmp"
	"container/heap"
	"iter"
)

// Split shares runs out among tasks and yields each run's number and task. The
// costliest run goes to the emptiest task, so a cell's seeds, whose true costs
// are unknown, spread evenly. Every task works this out alike, so plans stay small.
func (g *Grid) Split(runs Selection, tasks int) iter.Seq2[int, int] {
	return func(yield func(n, task int) bool) {
		// A task's GPU and its cores work side by side, so each is balanced alone.
		// They start from opposite ends, so that no task stays empty.
		gpus, cores := make(loads, tasks), make(loads, tasks)
		for i := range tasks {
			gpus[i], cores[i] = load{rank: i, task: i}, load{rank: i, task: tasks - 1 - i}
		}
		for n := range g.Longest(runs) {
			cell, lane := g.Run(n).Cell, &cores
			if cell.GPU {
				lane = &gpus
			}
			emptiest := &(*lane)[0]
			task := emptiest.task
			emptiest.seconds += cell.Seconds
			heap.Fix(lane, 0)
			if !yield(n, task) {
				return
			}
		}
	}
}

// Share selects the runs that Split gives to one task.
func (g *Grid) Share(runs Selection, tasks, task int) Selection {
	share := g.None()
	for n, owner := range g.Split(runs, tasks) {
		if owner == task {
			share.Add(n)
		}
	}
	return share
}

type load struct {
	seconds    float64
	rank, task int
}

// loads is a heap of fixed size with the emptiest task on top.
type loads []load

func (l loads) Len() int      { return len(l) }
func (l loads) Swap(i, j int) { l[i], l[j] = l[j], l[i] }
func (l loads) Push(any)      { panic("the number of tasks is fixed") }
func (l loads) Pop() any      { panic("the number of tasks is fixed") }
func (l loads) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(l[i].seconds, l[j].seconds), l[i].rank-l[j].rank) < 0
}
